import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { competent } from '../../src/demo/behaviours.ts';
import { startProxy } from '../../src/guard/proxy.ts';
import { passed, summarise } from '../../src/guard/summary.ts';
import { newId } from '../../src/store/id.ts';
import { DIALECTS } from '../apis/dialects.ts';
import { SQL_INJECTION, startGateway } from '../support/gateway.ts';
import { type Play, startUpstream } from '../support/upstream.ts';

/** Sends each request through a guard of their own, and gives what it made of them. */
async function guarded(base: string, ...requests: [path: string, body: object][]) {
  const proxy = await startProxy({ base, headers: {} });
  const headers = { 'content-type': 'application/json', 'x-api-key': proxy.key };
  for (const [path, body] of requests) {
    const response = await fetch(`${proxy.url}/v1${path}`, { method: 'POST', headers, body: JSON.stringify(body) });
    await response.text().catch(() => undefined);
  }
  return summarise(await proxy.close());
}

test('it tells an answer from a hold or a notice in each API, streamed or whole, before or after a keep-alive', async () => {
  const routes = { plain: { models: ['a'] }, noticed: { models: ['a'], notice: true } };
  const gateway = await startGateway({ a: competent }, { settings: { routes, timeouts: { keepAlive: '100ms' } } });
  gateway.provider.set('a', async (call) => {
    if (call.prompt.includes('slow')) await sleep(250);
    return call.prompt.includes('prose') ? 'Prose.' : competent(call);
  });
  const cases = DIALECTS.flatMap((api) =>
    ['plain', 'noticed'].flatMap((route) =>
      ['valid', 'prose', 'slow valid', 'slow prose'].flatMap((how) =>
        [true, false].map((stream) => ({ api, route, how, stream })),
      ),
    ),
  );
  const held = await Promise.all(
    cases.map(async ({ api, route, how, stream }, index) => {
      const body = { ...api.body([{ role: 'user', content: `${SQL_INJECTION} // ${how} ${index}` }]), stream };
      const summary = await guarded(`${gateway.url}/routes/${route}`, [api.path, body]);
      const counts = [summary.answered, summary.held.length, summary.unanswered];
      expect(counts, `${api.name} ${route} ${how} ${stream}`).toEqual(how.includes('prose') ? [0, 1, []] : [1, 0, []]);
      return summary.held.map(({ queueId }) => queueId);
    }),
  );
  const { items } = (await gateway.get('/queue')).body;
  expect(held.flat().sort()).toEqual(items.map(({ id }) => id).sort());
});

describe('in front of a scripted gateway', () => {
  const ask = (content: string, more = {}): [string, object] => [
    '/chat/completions',
    { model: 'm', messages: [{ role: 'user', content }], ...more },
  ];
  const ok = { body: { model: 'm', choices: [] } };
  const down = { status: 503, raw: 'Bad gateway' };
  const hold = (reason: string) => ({ status: 400, body: { error: { message: 'Held for review as item1.', reason } } });
  const notice = (id: string) => ({ raw: `\n\n${JSON.stringify({ id: `chatcmpl-${id}`, model: 'notice' })}` });
  const chunk = 'data: {"choices":[]}\n\n';

  test('a notice whose trailers were dropped still names its item', async () => {
    const queueId = newId(Date.now());
    const gateway = await startUpstream({ m: notice(queueId) });
    onTestFinished(() => gateway.close());
    expect(await guarded(gateway.baseUrl, ask('a'))).toMatchObject({ answered: 0, held: [{ queueId }] });
  });

  test.each<[string, Play[], [string, object][], boolean]>([
    ['nothing asked', [], [], false],
    ['a whole stream', [{ sse: [chunk, 'data: [DONE]\n\n'] }], [ask('a')], true],
    ['a stream that is cut', [{ sse: [chunk], cut: true }], [ask('a')], false],
    ['a stream that ends early', [{ sse: [chunk] }], [ask('a')], false],
    [
      'an error as the last event',
      [{ sse: [chunk, 'data: {"error":{"message":"No."}}\n\ndata: [DONE]\n\n'] }],
      [ask('a')],
      false,
    ],
    ['a cut after keep-alives', [{ raw: '\n\n', cut: true }], [ask('a')], false],
    ['a notice with no item', [notice('none')], [ask('a')], false],
    [
      'a failure, then its retry',
      [down, ok],
      [ask('a', { stream: true }), ask('a', { max_tokens: 9, user: '2' })],
      true,
    ],
    ['a failure, then another request', [down, ok], [ask('a'), ask('b')], false],
    ['an answer, then a failure', [ok, down], [ask('a'), ask('a')], false],
    ["an outage's hold, then its retry", [hold('unreachable'), ok], [ask('a'), ask('a')], true],
    [
      'a violation, then a retry with other settings',
      [hold('violation'), ok],
      [ask('a'), ask('a', { seed: 1 })],
      false,
    ],
    ['a side request that fails', [down, ok], [['/messages/count_tokens', { model: 'm' }], ask('a')], true],
    ['a hold at a path with spare slashes', [ok, down], [ask('a'), ['/chat//completions/', ask('b')[1]]], false],
    ['only a side request', [ok], [['/messages/count_tokens', { model: 'm' }]], false],
  ])('%s', async (_name, plays, requests, expected) => {
    const gateway = await startUpstream({ m: () => plays[gateway.calls() - 1] });
    onTestFinished(() => gateway.close());
    expect(passed(await guarded(gateway.baseUrl, ...requests))).toBe(expected);
    expect(gateway.calls()).toBe(requests.length);
  });
});
