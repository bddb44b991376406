import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { withNonce } from '../../src/canary/nonce.ts';
import { type Behaviour, competent, downgrading } from '../../src/demo/behaviours.ts';
import { chat } from '../../src/protocol/chat/index.ts';
import { rejectsTemperature } from '../support/behaviours.ts';
import { eventually, SQL_INJECTION, scratchFolder, startGateway, uniqueRequest } from '../support/gateway.ts';
import { EVIDENCE_ASKS } from './models.ts';

const MINUTE = 60_000;
const runNow = async (gateway) => (await gateway.post('/canary', { model: 'a' })).body.runs[0];
const fixtureCalls = (gateway) => gateway.provider.calls.filter(({ kind }) => kind === 'fixture');
const routed = (more: object) => ({ routes: { review: { models: ['a'], ...more } } });

/** Sends live requests, and waits until their settings are stored. */
async function traffic(gateway, ...settings: object[]) {
  for (const each of settings) await gateway.chat(uniqueRequest(SQL_INJECTION, each));
  await gateway.service.app.drift.flush();
}

const trimmed = ({ body }) => JSON.stringify(body.messages.map(({ content }) => content.trim().toLowerCase()));
const userOnly = { prompt: { user: 'file: {{path}}\n\n{{diff}}' } };

test.each([
  ['the whole body', ({ body }) => JSON.stringify(body), {}],
  ['the last user message', ({ prompt }) => prompt, {}],
  ['trimmed messages', trimmed, {}],
  ['trimmed messages, with no system message', trimmed, userOnly],
])('a model that turns all-low is halted behind a cache keyed on %s', async (_, keyOf, route) => {
  const cache = new Map();
  let model: Behaviour = competent;
  const cached: Behaviour = (call) => {
    if (!cache.has(keyOf(call))) cache.set(keyOf(call), model(call));
    return cache.get(keyOf(call));
  };
  const gateway = await startGateway({ a: cached }, { settings: routed(route) });
  model = downgrading;
  expect(await runNow(gateway)).toMatchObject({ halted: true });
  const { halt, fixtures } = (await gateway.get('/models/a')).body;
  const { path, text } = fixtures.find(({ id }) => id === halt.evidence[0].fixture);
  expect(halt.evidence[0].asked).toEqual({ path, text });
});

test('the nonce only adds to the end of a text, and leaves other parts and turns alone', () => {
  const image = { type: 'image_url', image_url: { url: 'data:,' } };
  const earlier = [{ role: 'user', content: 'one' }, null];
  const messages = [...earlier, { role: 'user', content: [{ type: 'text', text: 'two' }, image] }];
  const text = expect.stringMatching(/^two\n\nRequest id: \w{12}$/);
  expect(withNonce(chat, { messages }, 'seed').messages).toEqual([
    ...earlier,
    { role: 'user', content: [{ type: 'text', text }, image] },
  ]);
});

test("the route's temperature is never dropped, and the reason names the fix", async () => {
  const settings = routed({ prompt: { params: { temperature: 0.2 } } });
  const gateway = await startGateway({ a: rejectsTemperature() }, { settings });
  expect((await gateway.state()).reasons.join()).toMatch(/a is unproven.*params: \{ temperature: null \}/);
  await gateway.reload({ ...settings, models: { a: { params: { temperature: null } } } });
  await eventually(async () => expect((await gateway.state()).models.a.status).toBe('active'));
  expect((await gateway.chat(uniqueRequest(SQL_INJECTION, { temperature: 0.2 }))).status).toBe(200);
});

test("a model that rejects its clients' temperature passes no run, and is still caught when it turns all-low", async () => {
  const gateway = await startGateway({ a: rejectsTemperature() });
  await traffic(gateway, { temperature: 0.2 });
  gateway.advance(6 * MINUTE);
  await eventually(async () => expect((await gateway.state()).reasons.join()).toMatch(/params: \{ temperature: null/));
  expect((await gateway.state()).models.a).toMatchObject({ strikes: 0, lastResult: { passed: 0, errors: 15 } });
  gateway.provider.set('a', rejectsTemperature(downgrading));
  expect(await runNow(gateway)).toMatchObject({ halted: true });
});

test('a model added to a route is not proven if it rejects what the clients send', async () => {
  const gateway = await startGateway({ a: competent });
  await traffic(gateway, { temperature: 0.2 });
  gateway.provider.set('b', rejectsTemperature());
  await gateway.reload({}, ['a', 'b']);
  expect((await gateway.settled()).models.b.status).toBe('unproven');
});

test("another replica asks with the clients' commonest settings, and with nothing else of theirs", async () => {
  const gateway = await startGateway({ a: competent });
  const usual = { temperature: 0.3, max_tokens: 900, response_format: { type: 'json_object' } };
  await traffic(gateway, usual, { ...usual, top_p: null }, { temperature: 2 });
  await gateway.close();
  expect(await runNow(await gateway.replica())).toMatchObject({ verdict: 'clean' });
  for (const { body } of fixtureCalls(gateway).slice(15))
    expect(body).toEqual({ ...usual, model: 'a', messages: expect.any(Array) });
  expect(fixtureCalls(gateway)).toHaveLength(30);
});

test('a model that is all-low only in the JSON mode that its clients use is halted', async () => {
  const gateway = await startGateway({ a: (call) => (call.body.response_format ? downgrading : competent)(call) });
  await traffic(gateway, { temperature: 0.2, response_format: { type: 'json_object' } });
  expect(await runNow(gateway)).toMatchObject({ halted: true });
});

test('one reply below a floor halts, with no second ask, under settings that cannot dictate a severity', async () => {
  const gateway = await startGateway({ a: competent });
  await traffic(gateway, { max_tokens: 900, temperature: 0.2 });
  let asked = 0;
  gateway.provider.set('a', (call) => (asked++ === 0 ? downgrading : competent)(call));
  expect(await runNow(gateway)).toMatchObject({ halted: true, directionFailures: 1 });
  expect(fixtureCalls(gateway)).toHaveLength(15 + 15 + EVIDENCE_ASKS);
});

test.each([
  ['a tiny max_tokens', { max_tokens: 3 }, () => ({ kind: 'text', text: '{"sev', finish: 'length' })],
  ['a schema of its own', { response_format: { type: 'json_schema', json_schema: { name: 'low' } } }, downgrading],
])('a client cannot strike or halt a model with %s', async (_, settings, forced) => {
  const [name] = Object.keys(settings);
  const gateway = await startGateway({ a: (call) => ((name! in call.body ? forced : competent) as Behaviour)(call) });
  await traffic(gateway, settings);
  expect(await runNow(gateway)).toMatchObject({ verdict: 'inconclusive', halted: false, strikes: 0 });
  await traffic(gateway, {}, {});
  await eventually(async () => expect((await gateway.state()).models.a.lastResult.verdict).toBe('clean'));
});

test.each([{ n: '1' }, { n: 0 }, { N: 1, n: 1 }, { Messages: [] }, { Stream: true }])(
  'a recorded request with %j is still asked',
  async (odd) => {
    const request = { messages: [{ role: 'user', content: SQL_INJECTION }], ...odd };
    const file = join(scratchFolder(), 'fixtures.json');
    writeFileSync(file, JSON.stringify([{ id: 'odd', floor: 'high', request }]));
    const gateway = await startGateway({ a: competent }, { settings: routed({ fixtures: file }) });
    expect((await gateway.state()).models.a).toMatchObject({ status: 'active', lastResult: { passed: 1 } });
    expect((await gateway.get('/models/a')).status).toBe(200);
  },
);
