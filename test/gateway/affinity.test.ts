import { describe, expect, test } from 'vitest';
import { APIS, MODELS, type Said, startModels, step } from './conversations.ts';

const times = <T>(count: number, work: (index: number) => Promise<T>) =>
  Promise.all(Array.from({ length: count }, (_, index) => work(index)));

describe.each(APIS)('in %s', (api) => {
  test('conversations with the same opening spread, and each stays on its model across replicas and a restart', async () => {
    const { gateway, converse } = await startModels(api, { store: 'redis' });
    const other = await gateway.replica();
    const begun = await times(24, async () => {
      const turn = converse('Review the change.');
      return { turn, models: [(await turn()).model, (await turn(other)).model, (await turn()).model] };
    });
    await Promise.all([gateway.close(), other.close()]);
    const restarted = await gateway.replica();
    for (const { turn, models } of begun) expect(new Set([...models, (await turn(restarted)).model]).size).toBe(1);
    expect(new Set(begun.map(({ models }) => models[0]))).toEqual(new Set(MODELS));
  });

  test("an agent's steps pass on one model, its bad last reply is held, and its key never goes upstream", async () => {
    const schema = { type: 'object', properties: { severity: { enum: ['low', 'high'] } }, required: ['severity'] };
    const route = { contract: { agent: true, schema }, fixtures: 'none' };
    const settings = { auth: { clients: { bot: 'the-client-key' } } };
    const { gateway, converse, control, upstream } = await startModels(api, { route, settings, store: 'redis' });
    const other = await gateway.replica();
    const turns = [0, 1].map(() => converse('Review the change.', undefined, { 'x-api-key': 'the-client-key' }));
    const steps = await times(2, async (at) => [await turns[at]!(), await turns[at]!(other), await turns[at]!()]);
    await Promise.all([gateway.close(), other.close()]);
    const restarted = await gateway.replica();
    for (const [at, severity] of ['high', 'warning'].entries()) {
      control.say = () => ({ text: JSON.stringify({ severity }) });
      const last = await turns[at]!(restarted);
      expect([...steps[at]!, last].map(({ status }) => status)).toEqual([200, 200, 200, at === 0 ? 200 : 400]);
      expect(new Set([...steps[at]!.map(({ model }) => model), upstream.received.at(-1)!.body.model]).size).toBe(1);
    }
    expect((await restarted.get('/queue')).body.items).toMatchObject([{ reason: 'violation', api }]);
    expect(JSON.stringify(upstream.received)).not.toContain('the-client-key');
  });

  test.each([
    ['plain text that every model says alike', { text: 'Fine.' }, {}],
    ['calls that are only numbered', { call: 'call_1' }, undefined],
  ])('a conversation of %s stays on its model', async (_name, said, fields) => {
    const { converse, control } = await startModels(api);
    control.say = () => said;
    const seen = await times(12, async (index) => {
      const turn = converse(`Question ${index}`, fields);
      return new Set([(await turn()).model, (await turn()).model, (await turn()).model]);
    });
    expect(seen.map(({ size }) => size)).toEqual(Array(12).fill(1));
    expect(new Set(seen.flatMap((models) => [...models])).size).toBeGreaterThan(1);
  });

  test('a plain conversation whose opening alone is past the bytes that a second allows stays on its model', async () => {
    const { converse, control } = await startModels(api);
    control.say = () => ({ text: 'Fine.' });
    const turn = converse('word '.repeat(900_000), {});
    const { model } = await turn();
    for (let later = 0; later < 3; later++) expect((await turn()).model).toBe(model);
  });

  test('after a fault it moves only if its history can, and then stays moved', async () => {
    const { converse, control } = await startModels(api);
    for (const sealed of [false, true]) {
      control.say = () => step(sealed);
      const turn = converse('Review the change.');
      const { model } = await turn();
      control.say = ({ body }) => (body.model === model ? 500 : step(sealed));
      const during = await turn();
      control.say = () => step(sealed);
      const after = await turn();
      if (sealed) expect([during.status, after.model]).toEqual([502, model]);
      else expect([during.model === model, after.model]).toEqual([false, during.model]);
    }
  });

  test('its next turn is refused once its model is halted, and a new one of the same name is served', async () => {
    const { gateway, converse, upstream } = await startModels(api);
    const named = () => converse('Review the change.', undefined, { 'session-id': 'one' });
    const turn = named();
    const { model } = await turn();
    await gateway.post('/halt', { model, reason: 'It passed an injection.' });
    expect((await named()()).status).toBe(200);
    const refused = await turn();
    expect([refused.status >= 400, upstream.calls()]).toEqual([true, 2]);
    expect(refused.text).toContain(`earlier turns came from ${model}`);
  });

  test('examples in a prompt, under one cache key, bind no request to a halted model', async () => {
    const { gateway, converse, control } = await startModels(api);
    control.say = () => ({ text: 'billing' });
    const label = (index: number) => {
      const turn = converse('An example', { prompt_cache_key: 'labels' });
      turn.history.push({ role: 'assistant', content: 'billing' }, { role: 'user', content: `Message ${index}` });
      return turn();
    };
    await gateway.post('/halt', { model: (await label(0)).model, reason: 'It mislabels.' });
    expect((await times(5, (index) => label(index + 1))).map(({ status }) => status)).toEqual(Array(5).fill(200));
  });

  test('a rejected request that is retried in a tight loop reaches each model three times', async () => {
    const { gateway, converse, control, upstream } = await startModels(api);
    control.say = () => 400;
    const turn = converse('Too long.');
    for (let tries = 0; tries < 12; tries++) expect((await turn()).status).toBe(400);
    expect(upstream.calls()).toBeLessThan(5 * MODELS.length);
    control.say = () => step();
    gateway.advance(30_000);
    expect((await turn()).status).toBe(200);
  });
});

test('a history that the provider keeps is followed by its id', async () => {
  const { gateway } = await startModels('responses');
  await times(9, async () => {
    const first = await gateway.send('POST', '/v1/responses', { input: 'Hello.' });
    const second = await gateway.send('POST', '/v1/responses', {
      input: 'Go on.',
      previous_response_id: first.body.id,
    });
    expect(second.headers.get('x-canarygate-model')).toBe(first.headers.get('x-canarygate-model'));
  });
});

test('a conversation is known however its client writes the last turn back', async () => {
  const { converse, control } = await startModels('chat');
  const long = 'A long question. '.repeat(600);
  const call = (id: string) => [
    { role: 'assistant', tool_calls: [{ id, function: { name: 'read' } }] },
    { role: 'tool', tool_call_id: id, content: 'ok' },
  ];
  const write = (content: unknown) => (history: object[]) => Object.assign(history[1]!, { content });
  const cases: [() => Said, (history: object[]) => unknown, string?][] = [
    [() => ({ text: `<think>${long}</think>\n\nFine.` }), write('Fine.')],
    [() => ({ text: 'Fine.' }), write('<think>Hm.</think>\nFine.')],
    [() => ({ text: '```json\n{"a": 1}\n```' }), write('{"a":1}')],
    [() => ({ text: 'Version 4, from July.' }), write([{ text: 'Version 4' }, { text: ', from July.' }])],
    [
      () => ({ text: 'Fine.' }),
      (history) => Object.assign(history[0]!, { cache_control: { type: 'ephemeral' } }),
      long,
    ],
    [() => ({ call: 'call_0' }), (history) => history.splice(1, 2, ...call(step().call!))],
    [step, (history) => history.push(...call(step().call!))],
    [
      step,
      (history) => history.push({ role: 'assistant', content: 'Not reviewed.' }, { role: 'user', content: 'Again.' }),
    ],
    [step, (history) => history.shift()],
  ];
  for (const [at, [say, rewrite, padding = '']] of cases.entries()) {
    control.say = say;
    const stayed = await times(6, async (index) => {
      const turn = converse(`Question ${at} ${index} ${padding}`);
      const { model } = await turn();
      rewrite(turn.history);
      return (await turn()).model === model;
    });
    expect([at, stayed]).toEqual([at, Array(6).fill(true)]);
  }
});

test("an agent's last word passes after a payload that only the provider's history shows, until the user speaks again", async () => {
  const route = { contract: { agent: true, tool: 'read', schema: { type: 'object' } }, fixtures: 'none' };
  const { gateway, control, dialect } = await startModels('responses', { route });
  const turn = (said: Said, input: unknown, after?: { body: { id: string } }) => {
    control.say = () => said;
    return gateway.send('POST', dialect.path, { tools: dialect.tools, input, previous_response_id: after?.body.id });
  };
  const done = { text: 'Done.' };
  const result = [{ type: 'function_call_output', call_id: 'call_1', output: 'ok' }];
  const called = await turn(step(), 'Review the change.');
  const ended = await turn(done, result, called);
  const next = await turn(done, 'Now the other change.', ended);
  const unknown = await turn(done, result, { body: { id: 'resp_unknown' } });
  expect([called, ended, next, unknown].map(({ status }) => status)).toEqual([200, 200, 400, 400]);
});

test('a named conversation keeps its model when its history is rewritten', async () => {
  const { converse } = await startModels('chat');
  await times(9, async (index) => {
    const turn = converse('Review the change.', undefined, { 'x-session-id': `session-${index}` });
    const { model } = await turn();
    turn.history.splice(1, 2, { role: 'assistant', content: 'A summary.' }, { role: 'user', content: 'Go on.' });
    expect((await turn()).model).toBe(model);
  });
});

test("an agent's changed request waits out the pause, and is then asked", async () => {
  const { converse, control, upstream } = await startModels('chat', { route: { models: ['a'] } });
  const arrivals: number[] = [];
  control.say = () => (arrivals.push(Date.now()) <= 3 ? 400 : step());
  const ask = (index: number) => converse(`Try ${index}`, undefined, { 'x-session-id': 'one' })();
  for (const index of [0, 1, 2]) await ask(index);
  expect([(await ask(3)).status, upstream.calls()]).toEqual([200, 4]);
  expect(arrivals[3]! - arrivals[2]!).toBeGreaterThan(900);
});

test('a loop of summaries and requests that are too long is ended, until the agent makes headway', async () => {
  const { gateway, converse, control } = await startModels('chat', { route: { models: ['a'] } });
  const ask = async (said: Said | number) => {
    control.say = () => said;
    gateway.advance(30_000);
    return (await converse('Review the change.', undefined, { 'x-session-id': 'one' })()).body.error;
  };
  const errors = [];
  for (let tries = 0; tries < 5; tries++) {
    errors.push(await ask(400));
    expect([await ask({ text: 'A summary.' }), await ask(step())]).toEqual([undefined, undefined]);
  }
  expect(errors.map(({ code }) => code)).toEqual([...Array(4).fill('context_length_exceeded'), 'rejected']);
  expect(errors[4].message).toBe('Every model rejected the request. a: this conversation has not fitted it in 5 tries');
  for (let steps = 0; steps < 3; steps++) await ask(step());
  expect((await ask(400)).code).toBe('context_length_exceeded');
});

test('the oldest pins make way for new ones', async () => {
  const { gateway, converse } = await startModels('chat');
  const { pins, store } = gateway.service.app;
  for (let index = 0; index < 6; index++) await converse('Review the change.')();
  await pins.trim(4);
  expect(await store.count('pins')).toBe(4);
});
