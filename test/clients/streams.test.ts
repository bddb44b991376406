import { describe, expect, test } from 'vitest';
import { GOOD } from '../contract/replies.ts';
import { uniqueRequest } from '../support/gateway.ts';
import { DONE, delta, drip, frame, whole } from '../upstream/rig.ts';
import { chunksOf, contentsOf, startScripted } from './scripted.ts';

const HIGH = JSON.stringify(GOOD);
const LOW = JSON.stringify({ ...GOOD, severity: 'low' });
const USAGE = { prompt_tokens: 31, completion_tokens: 17, total_tokens: 48 };

test.each([
  ['stalls', delta({ content: LOW.slice(0, 20) })],
  ['stalls after a whole object', delta({ content: LOW })],
  ['never gives a token', delta({ role: 'assistant' })],
])('a stream that %s fails over to a whole answer, and its model is not asked again', async (_name, start) => {
  const gateway = await startScripted(
    (_received, response) => {
      response.writeHead(200, { 'content-type': 'text/event-stream' }).write(start);
      drip(response, ': still here\n\n');
    },
    { timeouts: { firstToken: '1500ms', stall: '1500ms' } },
  );
  const reply = await gateway.chat(uniqueRequest(undefined, { stream: true }));
  expect(contentsOf(reply).map((content) => JSON.parse(content).severity)).toEqual(['high']);
  expect(gateway.calls()).toEqual({ first: 1, spare: 1 });
  expect(await gateway.state()).toMatchObject({ queue: { open: 0 }, models: { first: { strikes: 0 } } });
});

test("the provider's usage reaches the client, in a chunk of its own only when it was asked for", async () => {
  const sse = [delta({ content: HIGH }, 'stop'), frame({ choices: [], usage: USAGE }), DONE];
  const gateway = await startScripted(({ body }) =>
    body.stream ? { sse } : whole({ content: HIGH }, { usage: USAGE }),
  );
  const ask = (fields: object) => gateway.chat(uniqueRequest(undefined, fields));

  expect((await ask({})).body.usage).toEqual(USAGE);
  const asked = chunksOf((await ask({ stream: true, stream_options: { include_usage: true } })).text);
  expect(asked.pop()).toMatchObject({ choices: [], usage: USAGE });
  expect(new Set(asked.map(({ usage }) => usage))).toEqual(new Set([null]));
  const unasked = chunksOf((await ask({ stream: true })).text);
  expect(unasked.filter(({ choices, usage }) => usage || choices.length === 0)).toMatchObject([
    { choices: [{ finish_reason: 'stop' }], usage: USAGE },
  ]);
});

test('interleaved choices are each delivered whole, and one that is cut short fails over', async () => {
  const sse = [
    delta({ content: LOW.slice(0, 20) }, null, 1),
    delta({ content: HIGH.slice(0, 20) }, null, 0),
    delta({ content: HIGH.slice(20) }, 'stop', 0),
    delta({ content: LOW.slice(20) }, 'stop', 1),
    DONE,
  ];
  const gateway = await startScripted(() => ({ sse }));
  const ask = (stream: boolean) => gateway.chat(uniqueRequest(undefined, { n: 2, stream }));
  expect(contentsOf(await ask(true))).toEqual([HIGH, LOW]);
  expect(contentsOf(await ask(false))).toEqual([HIGH, LOW]);

  sse.splice(3, 1);
  const reply = await ask(true);
  expect(reply.headers.get('x-canarygate-model')).toBe('spare');
  expect(contentsOf(reply)).toHaveLength(2);
});

describe('a stream whose frames hold something other than deltas', () => {
  const message = (content: string, finish_reason: string | null = null) =>
    frame({ choices: [{ index: 0, message: { content }, finish_reason }] });

  test.each([
    ['a closing message that repeats them', [delta({ content: HIGH }), message(HIGH, 'stop')], 'first'],
    ['a closing message that contradicts them', [delta({ content: LOW }), message(HIGH, 'stop')], 'spare'],
    ['a second message that goes on from the first', [message(LOW), message(' No: high.', 'stop')], 'spare'],
    ['a delta that is bare text', [delta({ content: LOW }), delta(' No: high.' as any, 'stop')], 'spare'],
  ])('is delivered only if none of its text would be lost: %s', async (_name, frames, model) => {
    const gateway = await startScripted({ sse: [...frames, DONE] });
    const reply = await gateway.chat(uniqueRequest(undefined, { stream: true }));
    expect(reply.headers.get('x-canarygate-model')).toBe(model);
    expect(JSON.parse(contentsOf(reply)[0]!).severity).toBe('high');
  });
});
