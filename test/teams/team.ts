import { ADMIN_TOKEN, type clientOf } from '../support/gateway.ts';

export const TOKENS = { viewer: 'viewer-token', reviewer: 'reviewer-token', operator: ADMIN_TOKEN };

export const admins = {
  'on-call': ADMIN_TOKEN,
  triage: { token: TOKENS.reviewer, role: 'reviewer' },
  wallboard: { token: TOKENS.viewer, role: 'viewer' },
};

export const bearer = (token: string) => ({ authorization: `Bearer ${token}` });

/** Calls a path as an admin with this role. */
export const as =
  (gateway: ReturnType<typeof clientOf>, role: keyof typeof TOKENS) => (method: string, path: string, body?: unknown) =>
    gateway.send(method, path, body, bearer(TOKENS[role]));
