import type { FastifyRequest } from 'fastify';
import type { Forwarded } from '../protocol/types.ts';

/**
 * An API's version and features, and the names of a conversation, by which providers keep it near its cache. Keys and
 * cookies are not among them, and nor are the organisation, project and workspace that go with a key.
 */
const FORWARDED = new Set([
  'anthropic-beta',
  'anthropic-version',
  'openai-beta',
  'conversation_id',
  'originator',
  'session-id',
  'session_id',
  'thread-id',
  'x-claude-code-agent-id',
  'x-claude-code-parent-agent-id',
  'x-claude-code-session-id',
  'x-client-request-id',
  'x-codex-beta-features',
  'x-codex-parent-thread-id',
  'x-codex-turn-metadata',
  'x-codex-window-id',
  'x-openai-subagent',
  'x-session-affinity',
  'x-session-id',
]);

/** What goes upstream of a client's headers and query, if anything. */
export function forwardedOf({ headers, query }: FastifyRequest): Forwarded | undefined {
  const names = Object.keys(headers).filter((name) => FORWARDED.has(name));
  const beta = (query as { beta?: unknown }).beta === 'true';
  if (names.length === 0 && !beta) return undefined;
  return { headers: Object.fromEntries(names.map((name) => [name, String(headers[name])])), beta };
}
