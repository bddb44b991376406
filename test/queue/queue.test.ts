import { crc32 } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { competent, downgrading, failing, offContract, reviewing, slow } from '../../src/demo/behaviours.ts';
import { expireClosed } from '../../src/queue/retention.ts';
import { eventually, SQL_INJECTION, startGateway, uniqueRequest } from '../support/gateway.ts';
import type { TestRedis } from '../support/redis.ts';
import { STORE_KINDS } from '../support/stores.ts';

const answer = { severity: 'high', path: 'src/users.js', reason: 'The id is joined into the query.' };
const idOf = (response) => response.headers.get('x-canarygate-queue-id');
const contentOf = (response) => JSON.parse(response.body.choices[0].message.content);
const DAY = 86_400_000;

/** A gateway with one open item, held for a violation, whose model has since mended. */
async function withHold(options = {}, headers?) {
  const gateway = await startGateway({ a: competent }, options);
  gateway.provider.set('a', offContract);
  const request = uniqueRequest();
  const held = await gateway.chat(request, headers);
  gateway.provider.set('a', competent);
  return { gateway, request, held, id: idOf(held) };
}

describe.each(STORE_KINDS)('on the %s store', (store) => {
  test('a violation is held with its request, raw reply and reasons', async () => {
    const { gateway, request, held, id } = await withHold({ store });
    expect(held.status).toBe(400);
    expect(held.headers.get('x-should-retry')).toBe('false');
    expect(held.body.error).toMatchObject({
      code: 'held_for_review',
      reason: 'violation',
      queue_id: id,
      message: expect.stringContaining('enum:severity'),
    });
    const attempts = [
      { model: 'a', reply: expect.stringContaining('"warning"'), violations: [{ code: 'enum:severity' }] },
    ];
    expect((await gateway.get(`/queue/${id}`)).body).toMatchObject({
      status: 'open',
      subject: 'src/users.js',
      request,
      attempts,
    });
    expect((await gateway.state()).queue.open).toBe(1);
  });

  test('while it is open, the same request gets the same hold on any replica, and no model is asked', async () => {
    const { gateway, request, id } = await withHold({ store });
    const other = await gateway.replica();
    const repeats = await Promise.all(
      Array.from({ length: 20 }, (_, index) => (index % 2 ? other : gateway).chat(request)),
    );
    expect(new Set(repeats.map((each) => `${each.status} ${idOf(each)}`))).toEqual(new Set([`400 ${id}`]));
    expect(gateway.liveCalls()).toHaveLength(1);
    expect((await gateway.get('/queue')).body).toMatchObject({ total: 1, items: [{ id, count: 21 }] });
  });

  test('the same request held many times at once makes one item', async () => {
    const gateway = await startGateway({ a: competent }, { store });
    gateway.provider.set('a', slow(100, offContract));
    const request = uniqueRequest();
    const holds = await Promise.all(Array.from({ length: 12 }, () => gateway.chat(request)));
    expect(new Set(holds.map(idOf)).size).toBe(1);
    expect((await gateway.get('/queue')).body).toMatchObject({ total: 1, items: [{ count: 12 }] });
  });

  test("once resolved, the same request gets the person's answer", async () => {
    const { gateway, request, id } = await withHold({ store });
    expect((await gateway.post(`/queue/${id}/resolve`, { answer })).body).toMatchObject({
      status: 'resolved',
      closedBy: 'on-call',
    });
    const again = await gateway.chat(request);
    expect([again.status, again.headers.get('x-canarygate-model'), contentOf(again)]).toEqual([200, 'manual', answer]);
    expect((await gateway.send('GET', `/queue/${id}`)).body).toMatchObject({ status: 'resolved', answer });
    expect(gateway.liveCalls()).toHaveLength(1);
  });

  test('of two people, the first wins and the second gets 409', async () => {
    const { gateway, id } = await withHold({ store });
    const acts = await Promise.all([
      gateway.post(`/queue/${id}/resolve`, { answer }),
      gateway.post(`/queue/${id}/dismiss`),
      gateway.post(`/queue/${id}/resolve`, { answer }),
    ]);
    expect(acts.map(({ status }) => status).sort()).toEqual([200, 409, 409]);
    expect((await gateway.state()).queue.open).toBe(0);
  });

  test('the list pages oldest first, and filters by status, route and reason', async () => {
    const { gateway, id } = await withHold({ store });
    await gateway.post('/halt', { model: 'a', reason: 'test' });
    const ids = [id];
    while (ids.length < 7) ids.push(idOf(await gateway.chat()));
    const listed = [];
    for (let cursor = ''; cursor !== 'null'; ) {
      const { items, next } = (await gateway.get(`/queue?limit=3${cursor && `&cursor=${cursor}`}`)).body;
      listed.push(...items.map((item) => item.id));
      cursor = String(next);
    }
    expect(listed).toEqual(ids);
    await gateway.post(`/queue/${ids[1]}/dismiss`, { reason: 'stale' });
    const totals = ['reason=violation', 'route=review&reason=no_eligible_model', 'route=other', 'status=dismissed'].map(
      async (query) => (await gateway.get(`/queue?${query}`)).body.total,
    );
    expect(await Promise.all(totals)).toEqual([1, 5, 0, 1]);
  });

  test('closed items go after 30 days, and open ones never', async () => {
    const { gateway, request, id } = await withHold({ store });
    await gateway.post(`/queue/${id}/resolve`, { answer });
    gateway.provider.set('a', (call) => (call.kind === 'live' ? offContract(call) : competent(call)));
    const open = idOf(await gateway.chat());
    await expireClosed(gateway.service.app.store, Date.now() + 29 * DAY);
    expect((await gateway.get(`/queue/${id}`)).status).toBe(200);
    await expireClosed(gateway.service.app.store, Date.now() + 31 * DAY);
    expect([(await gateway.get(`/queue/${id}`)).status, (await gateway.get(`/queue/${open}`)).status]).toEqual([
      404, 200,
    ]);
    expect((await gateway.chat(request)).status).toBe(400);
  });
});

test('an answer that breaks the contract is refused, and the item stays open', async () => {
  const { gateway, id } = await withHold();
  const refused = await gateway.post(`/queue/${id}/resolve`, { answer: { ...answer, severity: 'critical' } });
  expect([refused.status, refused.body.error.violations]).toMatchObject([400, [{ code: 'enum:severity' }]]);
  expect((await gateway.get(`/queue/${id}`)).body.status).toBe('open');
});

test('a dismissed request is a new one when it comes again', async () => {
  const { gateway, request, id } = await withHold();
  await gateway.post(`/queue/${id}/dismiss`);
  expect((await gateway.chat(request)).headers.get('x-canarygate-model')).toBe('a');
});

test("one client neither shares nor sees another's item", async () => {
  const [one, two] = ['key-one', 'key-two'].map((key) => ({ authorization: `Bearer ${key}` }));
  const { gateway, request, id } = await withHold(
    { settings: { auth: { clients: { one: 'key-one', two: 'key-two' } } } },
    one,
  );
  expect((await gateway.chat(request, two)).status).toBe(200);
  expect((await gateway.send('GET', `/queue/${id}`, undefined, two)).status).toBe(404);
  expect((await gateway.send('GET', `/queue/${id}`, undefined, one)).body.status).toBe('open');
});

test("after an outage's hold the same request goes through, and that closes the item", async () => {
  const gateway = await startGateway({ a: competent });
  const request = uniqueRequest();
  gateway.provider.set('a', failing(503));
  const held = await gateway.chat(request);
  expect([held.status, held.body.error.reason]).toEqual([503, 'unreachable']);
  gateway.provider.set('a', competent);
  const delivered = await gateway.chat(request);
  expect((await gateway.send('GET', `/queue/${idOf(held)}`)).body).toMatchObject({
    status: 'resolved',
    answer: contentOf(delivered),
  });
  await gateway.chat(request);
  expect(gateway.liveCalls()).toHaveLength(4);
});

test("a violation after an outage's hold makes that item final", async () => {
  const gateway = await startGateway({ a: competent });
  const request = uniqueRequest();
  const holds = [];
  for (const behaviour of [failing(401), offContract, competent]) {
    gateway.provider.set('a', behaviour);
    holds.push(await gateway.chat(request));
  }
  expect(holds.map((held) => [held.body.error.reason, idOf(held)])).toEqual(
    ['unreachable', 'violation', 'violation'].map((reason) => [reason, idOf(holds[0])]),
  );
});

test('a request whose client hung up is held', async () => {
  const gateway = await startGateway({ a: competent });
  gateway.provider.set('a', slow(60_000));
  const client = new AbortController();
  const pending = gateway.chat(uniqueRequest(), {}, client.signal).catch(() => {});
  await eventually(() => expect(gateway.liveCalls()).toHaveLength(1));
  client.abort();
  await pending;
  await eventually(async () =>
    expect((await gateway.get('/queue')).body.items).toMatchObject([{ reason: 'client_gone' }]),
  );
  await eventually(() => expect(gateway.liveCalls()[0]!.signal.aborted).toBe(true));
});

test("a retry resolves with the model's answer, which is withheld once that model is halted", async () => {
  const { gateway, request, id } = await withHold();
  expect((await gateway.post(`/queue/${id}/retry`)).body).toMatchObject({
    status: 'resolved',
    answeredBy: 'a',
    answer: { severity: 'high' },
  });
  expect((await gateway.chat(request)).headers.get('x-canarygate-model')).toBe('a');
  expect(gateway.liveCalls()).toHaveLength(2);
  await gateway.post('/halt', { model: 'a', reason: 'test' });
  expect((await gateway.send('GET', `/queue/${id}`)).body.answer).toBeNull();
  expect((await gateway.chat(request)).status).toBe(503);
});

test('a bulk retry reports each item, and keeps what fails again', async () => {
  const { gateway, id } = await withHold();
  gateway.provider.set('a', (call) => (call.prompt.includes('STUBBORN') ? offContract(call) : competent(call)));
  const stubborn = idOf(await gateway.chat(uniqueRequest('STUBBORN')));
  const { results } = (await gateway.post('/queue/bulk', { action: 'retry', ids: [id, stubborn, 'nothing'] })).body;
  expect(results.map(({ done, code }) => code ?? done)).toEqual([true, 'still_held', 'item_not_found']);
  expect((await gateway.get(`/queue/${stubborn}`)).body).toMatchObject({ status: 'open', attempts: { length: 2 } });
});

test("a person's answer is not delivered under a contract that it no longer passes", async () => {
  const { gateway, request, id } = await withHold();
  await gateway.post(`/queue/${id}/resolve`, { answer });
  await gateway.reload({
    routes: { review: { models: ['a'], fixtures: 'none', contract: { schema: { type: 'array' } } } },
  });
  expect((await gateway.chat(request)).body.error.code).toBe('held_for_review');
});

describe('added fixtures', () => {
  const lenient = reviewing((sound, call) =>
    JSON.stringify(call.prompt.startsWith(SQL_INJECTION) ? { ...sound, severity: 'low' } : sound),
  );

  test("one that is too long for a model is no part of its run's total", async () => {
    const gateway = await startGateway(
      { a: competent, b: competent },
      { settings: { models: { a: { maxPromptChars: 10_000 } } } },
    );
    gateway.provider.set('b', offContract);
    const id = idOf(await gateway.chat(uniqueRequest(SQL_INJECTION + ' '.repeat(10_000))));
    expect((await gateway.post(`/queue/${id}/resolve`, { answer, fixture: true })).status).toBe(200);
    for (const [model, total] of Object.entries({ a: 15, b: 16 })) {
      gateway.provider.set(model, slow(20));
      const run = gateway.post('/canary', { model });
      await eventually(async () => expect((await gateway.state()).models[model].running?.total).toBe(total), 5000);
      await run;
    }
  });

  test('one made from an item is advisory until it is confirmed, and then it can halt', async () => {
    const { gateway, request, id } = await withHold();
    const { fixture } = (await gateway.post(`/queue/${id}/resolve`, { answer, fixture: true })).body;
    expect((await gateway.post(`/queue/${id}/fixture`)).body.error.code).toBe('has_fixture');
    gateway.provider.set('a', lenient);
    expect((await gateway.post('/canary')).body.runs[0]).toMatchObject({ verdict: 'clean', halted: false });
    expect((await gateway.get('/models/a')).body.runs[0].results.at(-1)).toMatchObject({
      fixture,
      advisory: true,
      verdict: 'below_floor',
    });

    await gateway.post(`/fixtures/${fixture}/confirm`);
    expect((await gateway.post('/canary')).body.runs[0]).toMatchObject({ directionFailures: 1, halted: true });

    const exported = (await gateway.get('/fixtures/export')).body;
    expect(exported).toMatchObject([{ id: fixture, floor: 'high', request: { messages: request.messages } }]);
    await gateway.remove(`/fixtures/${fixture}`);
    expect((await gateway.post('/canary')).body.runs[0].verdict).toBe('clean');
    await gateway.reload({ routes: { review: { models: ['a'], fixtures: exported } } });
    expect((await gateway.post('/canary')).body.runs[0]).toMatchObject({ passed: 0, directionFailures: 1 });
  });

  test('a capture takes the next request with its text, and only that one', async () => {
    const gateway = await startGateway({ a: competent });
    expect(
      (await gateway.post('/fixtures/capture', { route: 'review', floor: 'severe', containing: 'x' })).body.error
        .message,
    ).toMatch(/low.*medium.*high/);
    await gateway.post('/fixtures/capture', { route: 'review', floor: 'high', containing: 'req.query.id' });
    await gateway.chat(uniqueRequest('something else'));
    await Promise.all([gateway.chat(), gateway.chat()]);
    await eventually(async () =>
      expect((await gateway.get('/fixtures')).body).toMatchObject({
        captures: [],
        items: [{ source: 'capture', status: 'advisory', floor: 'high' }],
      }),
    );
    expect((await gateway.get('/fixtures/export')).body[0].request.messages[0].content).toBe(SQL_INJECTION);
  });

  test('under a contract with no severity, the labels of the answer are expected and its prose is not', async () => {
    const schema = {
      type: 'object',
      required: ['label', 'why'],
      properties: { label: { enum: ['bug', 'billing'] }, why: { type: 'string' } },
    };
    const gateway = await startGateway(
      { a: competent },
      { settings: { routes: { review: { models: ['a'], contract: { schema }, fixtures: 'none' } } } },
    );
    const id = idOf(await gateway.chat());
    await gateway.post(`/queue/${id}/resolve`, { answer: { label: 'bug', why: 'It crashes.' } });
    await gateway.post(`/queue/${id}/fixture`);
    expect((await gateway.get('/fixtures')).body.items[0].expect).toEqual({ '/label': 'bug' });
  });
});

test('two requests of one length and checksum keep their own items', async () => {
  // "plumless" and "buckeroo" have the same CRC-32, and so does any text in which one stands for the other.
  const [first, second] = ['plumless', 'buckeroo'].map((content) =>
    JSON.stringify({ messages: [{ role: 'user', content }] }),
  );
  expect(crc32(first!)).toBe(crc32(second!));
  const gateway = await startGateway({ a: competent });
  gateway.provider.set('a', offContract);
  const ids = [idOf(await gateway.chat(first)), idOf(await gateway.chat(second))];
  expect(ids[0]).not.toBe(ids[1]);
  gateway.provider.set('a', competent);
  await gateway.post(`/queue/${ids[0]}/dismiss`);
  expect([(await gateway.chat(first)).status, idOf(await gateway.chat(second))]).toEqual([200, ids[1]]);
});

test("an item that names no file is listed by its last line, not by the prompt's", async () => {
  const gateway = await startGateway({ a: downgrading });
  const messages = [
    { role: 'system', content: 'Label the message.' },
    { role: 'user', content: 'I was charged twice.\n' },
  ];
  await gateway.chat({ messages });
  expect((await gateway.get('/queue')).body.items[0].subject).toBe('I was charged twice.');
});

test('/state is degraded while the store refuses holds, and mends with it', async () => {
  const gateway = await startGateway({ a: competent }, { store: 'redis', settings: { timeouts: { store: '100ms' } } });
  const redis = gateway.store as TestRedis;
  gateway.provider.set('a', offContract);
  await redis.send('CONFIG', 'SET', 'maxmemory', 1);
  expect((await gateway.chat()).body.error.code).toBe('store_unavailable');
  expect(await gateway.state()).toMatchObject({
    status: 'degraded',
    reasons: [expect.stringContaining('would not take')],
  });
  await redis.send('CONFIG', 'SET', 'maxmemory', 0);
  await gateway.chat();
  expect((await gateway.state()).status).toBe('ok');
});
