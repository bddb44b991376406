import { hash } from 'node:crypto';
import type { Body, Protocol } from '../protocol/types.ts';

const BLANKS = 12;

/**
 * The same question in bytes that no response cache has seen. Some caches trim messages and some skip the system message,
 * so that one gains a line and the last user message gains blanks. With no system message, the user message has the line.
 */
export function withNonce(protocol: Protocol, body: Body, seed: string): Body {
  const bytes = hash('sha256', seed, 'buffer');
  const line = `\n\nRequest id: ${bytes.toString('hex', BLANKS, BLANKS + 6)}`;
  const blanks = `\n${[...bytes.subarray(0, BLANKS)].map((byte) => (byte % 2 ? ' ' : '\n')).join('')}`;
  return protocol.append(body, { system: line, user: blanks });
}
