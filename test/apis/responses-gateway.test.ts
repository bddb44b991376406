import { request } from 'node:http';
import { expect, test } from 'vitest';
import { type Behaviour, competent, offContract, slow } from '../../src/demo/behaviours.ts';
import { review } from '../../src/demo/reviewer.ts';
import { SQL_INJECTION, startGateway } from '../support/gateway.ts';
import { eventsOf } from './dialects.ts';

const FINDING = JSON.stringify(review(SQL_INJECTION));

async function start(a: Behaviour, timeouts = {}) {
  const routes = {
    review: { models: ['a'], fixtures: 'none' },
    own: { models: ['a'], contract: 'request' },
    plain: { models: ['a'], contract: 'none' },
  };
  const gateway = await startGateway({ a }, { settings: { routes, timeouts }, settle: false });
  const ask = (route: string, more = {}) =>
    gateway.send('POST', `/routes/${route}/responses`, { input: SQL_INJECTION, ...more });
  return { ...gateway, ask };
}

test('background mode passes only as a stream on which nothing is enforced', async () => {
  const gateway = await start(competent);
  const json = { text: { format: { type: 'json_object' } } };
  const refused = [
    await gateway.ask('review', { background: true }),
    await gateway.ask('review', { Background: true }),
    await gateway.ask('review', { background: true, stream: true }),
    await gateway.ask('own', { background: true, stream: true, ...json }),
    await gateway.ask('plain', { background: true }),
  ];
  expect(refused.map(({ status, body }) => [status, body.error.param])).toEqual(refused.map(() => [400, 'background']));
  expect(gateway.liveCalls()).toEqual([]);
  for (const route of ['own', 'plain'])
    expect((await gateway.ask(route, { background: true, stream: true })).status).toBe(200);
  expect((await gateway.ask('review', { background: false })).status).toBe(200);
});

test('a stored response cannot be fetched, and a WebSocket gets the 426 at which Codex falls back', async () => {
  const gateway = await start(competent);
  const { id } = (await gateway.ask('review')).body;
  for (const [method, path] of [
    ['GET', `/v1/responses/${id}`],
    ['GET', `/routes/review/v1/responses/${id}?stream=true`],
    ['GET', `/responses/${id}/input_items`],
    ['POST', `/v1/responses/${id}/cancel`],
    ['GET', '/v1/conversations/conv_1/items'],
  ] as const) {
    const { status, body } = await gateway.send(method, path);
    expect([path, status, body.error.code]).toEqual([path, 400, 'unsupported_endpoint']);
  }
  const headers = { connection: 'Upgrade', upgrade: 'websocket', 'sec-websocket-version': '13' };
  const status = await new Promise((resolve, reject) =>
    request(`${gateway.url}/v1/responses`, { headers }, (response) => resolve(response.resume().statusCode))
      .on('error', reject)
      .end(),
  );
  expect([status, gateway.liveCalls().length]).toEqual([426, 1]);
});

test("a judged answer comes without the model's commentary or thoughts, but with the reasoning item that its next turn needs", async () => {
  const message = (id: string, phase: string, text: string) => ({
    id,
    type: 'message',
    phase,
    content: [{ type: 'output_text', text }],
  });
  const reasoning = {
    id: 'rs_1',
    type: 'reasoning',
    encrypted_content: 'sealed',
    summary: [{ type: 'summary_text', text: 'A draft.' }],
  };
  const output = [reasoning, message('msg_1', 'commentary', 'A draft.'), message('msg_2', 'final_answer', FINDING)];
  const gateway = await start(() => ({
    kind: 'raw',
    status: 200,
    body: JSON.stringify({ status: 'completed', output }),
  }));
  const { body, text } = await gateway.ask('review');
  expect(body.output).toMatchObject([{ ...reasoning, summary: [] }, output[2]]);
  expect(text + (await gateway.ask('review', { stream: true })).text).not.toContain('A draft.');
  expect((await gateway.ask('review', { tools: [{ type: 'web_search' }] })).body.output).toMatchObject([
    reasoning,
    output[2],
  ]);
});

test('Codex gets events while it waits, since it counts no comments, and then a hold under a code that it does not retry', async () => {
  const gateway = await start(slow(100, offContract), { keepAlive: '10ms' });
  const body = { input: SQL_INJECTION, stream: true };
  const events = eventsOf(
    (await gateway.send('POST', '/routes/review/responses', body, { originator: 'codex_exec' })).text,
  );
  expect([...new Set(events.map(({ type }) => type))]).toEqual(['keepalive', 'error', 'response.failed']);
  const { error } = events.at(-2);
  expect(error).toMatchObject({ type: 'invalid_request_error', code: 'held_for_review', reason: 'violation' });
  expect(events.at(-1).response.error).toEqual({
    code: 'invalid_prompt',
    message: expect.stringContaining(error.queue_id),
  });
});

test("any other client's first event is the reply's own `response.created`, whose id never changes", async () => {
  const gateway = await start(slow(100), { keepAlive: '10ms' });
  const { text } = await gateway.ask('review', { stream: true });
  const events = eventsOf(text);
  expect([text[0], events[0].type]).toEqual([':', 'response.created']);
  expect(new Set(events.flatMap(({ response }) => response?.id ?? [])).size).toBe(1);
});
