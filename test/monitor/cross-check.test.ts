import { expect, test } from 'vitest';
import { type Behaviour, failing, slow } from '../../src/demo/behaviours.ts';
import { expirePairs } from '../../src/monitor/pairs.ts';
import { startGateway, uniqueRequest } from '../support/gateway.ts';
import { allLow, honest, rating, traffic } from './live.ts';

const always = { routes: { review: { models: ['a'], fallback: ['b'], crossCheck: 'always' } } };

async function checked(first: Behaviour = allLow, settings: object = always) {
  const gateway = await startGateway({ a: first, b: honest }, { settings });
  const ask = async (second: Behaviour, request: object = uniqueRequest('high')) => {
    gateway.provider.set('b', second);
    const { headers, body } = await gateway.chat(request);
    return `${headers.get('x-canarygate-model')} ${JSON.parse(body.choices[0].message.content).severity}`;
  };
  return { gateway, ask };
}

test('the first reply goes out unless the second is valid and more severe, and the second call is counted apart', async () => {
  const { gateway, ask } = await checked(rating(() => 'medium'));
  expect(await ask(honest)).toBe('b high');
  for (const second of [rating(() => 'medium'), allLow, rating(() => 'critical'), failing(500)])
    expect(await ask(second)).toBe('a medium');
  const { models, queue } = await gateway.state();
  expect(models.b.traffic.total).toMatchObject({ delivered: 1, held: 0, live: { calls: 0 }, check: { calls: 5 } });
  expect(queue.open).toBe(0);
});

test('the latest 30 pairs are kept for 14 days, without their requests', async () => {
  const { gateway, ask } = await checked();
  const { drift, store } = gateway.service.app;
  const pairsAfter = async (days: number) => {
    await expirePairs(store, ['a'], Date.now() + days * 86_400_000);
    return (await gateway.get('/models/a/pairs')).body.pairs;
  };
  for (let batch = 0; batch < 2; batch++) {
    for (let sent = 0; sent < 20; sent++) await ask(allLow, uniqueRequest('a private diff'));
    await drift.flush();
  }
  expect(await pairsAfter(13)).toHaveLength(30);
  expect(JSON.stringify(await pairsAfter(0))).not.toContain('private');
  expect(await pairsAfter(15)).toEqual([]);
});

test('a second model that is late is cut off, and that is no fault', async () => {
  const { gateway, ask } = await checked(allLow, { ...always, timeouts: { attempt: '300ms', total: '300ms' } });
  expect(await ask(slow(1000, honest))).toBe('a low');
  expect((await gateway.state()).models.b.traffic.total.check).toMatchObject({ calls: 1, faults: 0 });
});

test('a second model that is halted while it answers is not heard', async () => {
  const { gateway, ask } = await checked();
  const halted: Behaviour = async (call) => {
    await gateway.post('/halt', { model: 'b', reason: 'A drill.' });
    return honest(call);
  };
  expect(await ask(halted)).toBe('a low');
});

test('a first model that is halted during the cross-check is not heard', async () => {
  const { gateway, ask } = await checked();
  const halting: Behaviour = async (call) => {
    await gateway.post('/halt', { model: 'a', reason: 'A drill.' });
    return allLow(call);
  };
  expect(await ask(halting)).toBe('b low');
});

test('neither a reply at the top level nor a turn that cannot move is cross-checked', async () => {
  const { gateway, ask } = await checked(rating((named) => (named === 'high' ? named : 'low')));
  const turn = { role: 'assistant', content: 'One moment.', reasoning_details: [{ signature: 'sealed' }] };
  const messages = [{ role: 'user', content: 'Review.' }, turn, { role: 'user', content: 'Go on.' }];
  expect([await ask(honest), await ask(honest, uniqueRequest('', { messages }))]).toEqual(['a high', 'a low']);
  expect(gateway.liveCalls('b')).toEqual([]);
});

test('with crossCheck: off, a model that looks low is not cross-checked', async () => {
  const settings = { routes: { review: { models: ['a'], fallback: ['b'], crossCheck: 'off' } } };
  const { gateway } = await checked(honest, settings);
  await traffic(['high'], [1]).warm(gateway, 30);
  await traffic(['low'], [1]).warm(gateway, 10);
  expect((await gateway.get('/models/a')).body.live).toMatchObject([{ stage: 'suspect' }]);
  expect(gateway.liveCalls('b')).toEqual([]);
});

test("a second opinion is counted as a check, and is no evidence of that model's ways", async () => {
  const settings = { routes: { review: { models: ['a'], fallback: ['b'], secondOpinion: true } } };
  const { gateway, ask } = await checked(
    rating(() => 'warning'),
    settings,
  );
  expect(await ask(honest)).toBe('b high');
  await gateway.service.app.drift.flush();
  const { state, live } = (await gateway.get('/models/b')).body;
  expect({ ...state.traffic.total, signals: live }).toMatchObject({
    live: { calls: 0 },
    check: { calls: 1 },
    signals: [],
  });
});

test("one long conversation's low replies count once", async () => {
  const gateway = await startGateway({ a: allLow });
  const messages = [{ role: 'user', content: 'Review this.' }];
  for (let turn = 0; turn < 6; turn++) {
    const { body } = await gateway.chat({ model: 'review', messages });
    messages.push(body.choices[0].message, { role: 'user', content: `And part ${turn}?` });
  }
  await gateway.service.app.drift.flush();
  // Its opening, and one of its later turns.
  expect((await gateway.get('/models/a')).body.live[0].signals[1].usual.own).toEqual({ replies: 2, hits: 0 });
});
