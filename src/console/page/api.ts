import { allows, type Role } from '../../config/roles.ts';
import type { Violation } from '../../contract/types.ts';
import type { Me } from '../../http/admin-access.ts';
import { shared } from './shared.ts';

type Session = { kind: 'signed_in'; token: string } | { kind: 'signed_out' | 'expired' };

const TOKEN_KEY = `canarygate-token ${location.pathname}`;
const stored = sessionStorage.getItem(TOKEN_KEY);

export const session = shared<Session>(stored ? { kind: 'signed_in', token: stored } : { kind: 'signed_out' });

/** Who is signed in. The shell draws no page until it is known, and draws the page anew when the role changes. */
export const me = shared<Me | undefined>(undefined);

export const may = (needed: Role): boolean => allows(me.get()?.role ?? 'viewer', needed);

/** The gateway's error, or the lack of any answer from it, which has no code. */
export class Refusal extends Error {
  readonly code: string | undefined;
  readonly violations: Violation[];

  constructor(
    readonly status: number,
    error: { message: string; code?: string; violations?: Violation[] },
  ) {
    super(error.message);
    this.code = error.code;
    this.violations = error.violations ?? [];
  }

  /** True when the same request may well work later. */
  get transient(): boolean {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

/** No answer came, or only a proxy's. */
export class NoContact extends Refusal {}

export const refusalOf = (error: unknown): Refusal =>
  error instanceof Refusal ? error : new Refusal(0, { message: (error as Error).message });

/** A read that takes longer has hung. An act has no limit: a canary run can take minutes. */
const READ_TIMEOUT_MS = 30_000;

async function send<T>(token: string, method: string, path: string, body?: unknown): Promise<T> {
  const response = await fetch(path, {
    method,
    cache: 'no-store',
    headers: {
      authorization: `Bearer ${token}`,
      ...(body === undefined ? {} : { 'content-type': 'application/json' }),
    },
    body: JSON.stringify(body),
    signal: method === 'GET' ? AbortSignal.timeout(READ_TIMEOUT_MS) : null,
  }).catch(() => {
    throw new NoContact(0, { message: 'The gateway cannot be reached.' });
  });
  const answer = await response.json().catch(() => undefined);
  // While the store is out of reach, /state is a 503 that says so.
  if (answer !== undefined && (response.ok || answer?.status === 'down')) return answer;
  const message = `The answer (HTTP ${response.status}) did not come from the gateway. Is it running?`;
  throw answer?.error?.message
    ? new Refusal(response.status, answer.error)
    : new NoContact(response.status, { message });
}

export function signOut(kind: 'signed_out' | 'expired'): void {
  sessionStorage.removeItem(TOKEN_KEY);
  session.set({ kind });
}

export async function signIn(token: string): Promise<void> {
  const wrong = new Refusal(401, { message: 'That is not an admin token of this gateway.' });
  if (/[^ -~]/.test(token)) throw wrong;
  await send(token, 'GET', 'admin/me').catch((refusal: Refusal) => {
    throw refusal.status === 401 ? wrong : refusal;
  });
  sessionStorage.setItem(TOKEN_KEY, token);
  session.set({ kind: 'signed_in', token });
}

/** `path` has no leading slash, so that it stays under a proxy's prefix. */
export async function call<T>(method: 'GET' | 'POST' | 'DELETE', path: string, body?: unknown): Promise<T> {
  const current = session.get();
  if (current.kind !== 'signed_in') throw new Refusal(401, { message: 'You are signed out.' });
  return send<T>(current.token, method, path, body).catch((refusal: Refusal) => {
    if (refusal.status === 401 && session.get() === current) signOut('expired');
    throw refusal;
  });
}

/** Empty values are left out. */
export function withQuery(path: string, query: Record<string, string | undefined>): string {
  const given = Object.entries(query).flatMap(([key, value]) => (value ? [[key, value]] : []));
  return given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path;
}
