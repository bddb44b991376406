import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { configOf } from '../../src/config/load.ts';
import { competent } from '../../src/demo/behaviours.ts';
import { Deadline } from '../../src/upstream/deadline.ts';
import type { Call } from '../../src/upstream/types.ts';
import { scratchFolder, settingsFor, startGateway, uniqueRequest } from '../support/gateway.ts';
import { startUpstream } from '../support/upstream.ts';

/** A live call's deadline under the default timeouts, on a clock that the test moves. */
async function defaultDeadline(stream: boolean) {
  const { timeouts } = await configOf(settingsFor('http://127.0.0.1:1/v1', ['a']), { env: {}, cwd: scratchFolder() });
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] });
  onTestFinished(() => void vi.useRealTimers());
  const expired = vi.fn();
  const call = { request: { stream }, timeoutMs: timeouts.total } as Call;
  return { expired, deadline: new Deadline(call, timeouts, expired) };
}

test.each([false, true])('by default a model may think for 150 s, but not for ever (stream: %s)', async (stream) => {
  const { expired } = await defaultDeadline(stream);
  vi.advanceTimersByTime(150_000);
  expect(expired).not.toHaveBeenCalled();
  vi.advanceTimersByTime(151_000);
  expect(expired).toHaveBeenCalledOnce();
});

test('by default a stream may flow for 50 minutes, with pauses of 150 s', async () => {
  const { expired, deadline } = await defaultDeadline(true);
  for (let token = 0; token < 20; token++) {
    vi.advanceTimersByTime(150_000);
    deadline.progress();
  }
  expect(expired).not.toHaveBeenCalled();
});

test.each([
  ['outlasts timeouts.attempt', '1m', 200],
  ['ends at timeouts.total', '1s', 503],
])('a stream whose tokens flow %s', async (_, total, status) => {
  const answer = JSON.stringify({ severity: 'high', path: 'src/users.js', reason: 'SQL injection.' });
  const frame = (delta, finish_reason?: string) =>
    `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`;
  const upstream = await startUpstream({
    thinker: async (_call, response) => {
      response.writeHead(200, { 'content-type': 'text/event-stream' });
      for (let token = 0; token < 15; token++) {
        response.write(frame({ reasoning_content: 'hm ' }));
        await sleep(100);
      }
      response.end(`${frame({ content: answer }, 'stop')}data: [DONE]\n\n`);
    },
  });
  onTestFinished(() => upstream.close());
  const settings = {
    providers: { slow: { baseUrl: upstream.baseUrl } },
    models: { thinker: { provider: 'slow' } },
    routes: { review: { models: ['thinker'], fallback: ['a'], fixtures: 'none' } },
    timeouts: { attempt: '800ms', total },
  };
  const gateway = await startGateway({ a: competent }, { settings, settle: false });
  expect((await gateway.chat(uniqueRequest(undefined, { stream: true }))).status).toBe(status);
  expect(gateway.liveCalls()).toEqual([]);
});
