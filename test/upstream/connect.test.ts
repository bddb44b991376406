import { Socket } from 'node:net';
import type { buildConnector } from 'undici';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { withConnectTimeout } from '../../src/upstream/connect.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** Starts a connection at once for each of these times that it takes, and gives how each ended. */
function connecting(takesMs: number[]) {
  const sockets = takesMs.map(() => new Socket());
  let next = 0;
  const connect = withConnectTimeout((_options, done) => {
    const at = next++;
    setTimeout(() => done(null, sockets[at]!), takesMs[at]);
  }, 10_000);
  const endings: unknown[] = [];
  for (const _each of takesMs) connect({} as buildConnector.Options, (error) => endings.push(error?.name ?? 'made'));
  vi.runAllTimers();
  return { endings, destroyed: sockets.map((socket) => socket.destroyed) };
}

test('in a burst, slow connections are waited for once the provider has taken one', () => {
  expect(connecting([9000, 31_000, 63_000])).toEqual({
    endings: ['made', 'made', 'made'],
    destroyed: [false, false, false],
  });
});

test('a connection that is made after it was given up is closed, and is not reported twice', () => {
  expect(connecting([11_000])).toEqual({ endings: ['ConnectTimeoutError'], destroyed: [true] });
});
