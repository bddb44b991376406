import { expect, onTestFinished, test } from 'vitest';
import { offContract } from '../../src/demo/behaviours.ts';
import { eventually, SQL_INJECTION, uniqueRequest } from '../support/gateway.ts';
import { startReceiver } from './deployment.ts';
import { emptyHistory } from './history.ts';
import { dial, expectError, headOf, hugeReply, startRig, wholeRequest } from './rig.ts';

const MB = 1024 * 1024;
const chunk = (bytes: number) => `${bytes.toString(16)}\r\n${' '.repeat(bytes)}\r\n`;
const padded = (bytes: number) => uniqueRequest(SQL_INJECTION, { padding: 'x'.repeat(bytes) });

test('an oversized request gets 413 before it has all been sent, declared or chunked', async () => {
  const gateway = await startRig({ limits: { requestBytes: '10KB' } });
  for (const start of [headOf(10_241), headOf() + chunk(6000) + chunk(6000)]) {
    const client = await dial(gateway.url);
    await client.send(start);
    expectError(await client.response(), 413, 'request_too_large');
  }
  await gateway.drained();
  expect(gateway.models.liveCalls()).toBe(0);
});

test('80 MB requests and a deeply nested one are refused within a memory cap, while others go on', async () => {
  const gateway = await startRig();
  const before = await gateway.replica.gauge();
  const flood = async (head: string, megabyte: string) => {
    const client = await dial(gateway.url);
    const response = client.response();
    await client.send(head);
    for (let sent = 0; sent < 80; sent++) await client.send(megabyte);
    return response;
  };
  const [declared, chunked, nested, ordinary] = await Promise.all([
    flood(headOf(80 * MB), ' '.repeat(MB)),
    flood(headOf(), chunk(MB)),
    gateway.chat(`{"messages":${'['.repeat(4 * MB)}${']'.repeat(4 * MB)}}`),
    gateway.chat(),
  ]);
  expectError(declared, 413, 'request_too_large');
  expectError(chunked, 413, 'request_too_large');
  expectError(nested, 413, 'too_deep');
  expect(ordinary.status).toBe(200);
  expect((await gateway.replica.gauge()).peakMb - before.rssMb).toBeLessThan(130);
  await gateway.drained();
});

test('a body sent a byte at a time arrives whole, and its chunks are not each kept', async () => {
  const gateway = await startRig();
  const before = await gateway.replica.gauge();
  const client = await dial(gateway.url);
  const body = JSON.stringify(padded(MB));
  await client.send(`${headOf()}${body.replace(/./g, '1\r\n$&\r\n')}0\r\n\r\n`);
  expect((await client.response()).status).toBe(200);
  // Up to 100 MB of this is garbage, by when the collector runs. Keeping each chunk takes over 500.
  expect((await gateway.replica.gauge()).peakMb - before.rssMb).toBeLessThan(250);
});

test.each([
  ['requests', { requestsInFlight: 3 }],
  ['bytes', { bytesInFlight: '100KB', requestBytes: '100KB' }],
])('past the limit on %s in flight the answer is 503, and all the room comes back', async (what, limits) => {
  const gateway = await startRig({ limits });
  for (const round of [1, 2]) {
    const release = gateway.models.stall();
    const admitted = [0, 1, 2].map(() => gateway.chat(padded(33_000)));
    await gateway.models.called(3 * round);
    const refused = await gateway.chat(padded(33_000));
    expectError(refused, 503, 'overloaded');
    expect(refused.body.error.message).toContain(`${what}InFlight`);
    expect(refused.headers.get('retry-after')).toBe('1');
    const chunked = await dial(gateway.url);
    await chunked.send(headOf() + chunk(33_000));
    expectError(await chunked.response(), 503, 'overloaded');
    release();
    expect((await Promise.all(admitted)).map(({ status }) => status)).toEqual([200, 200, 200]);
    await gateway.drained();

    const quitter = await dial(gateway.url);
    await quitter.send(headOf() + chunk(50_000));
    await eventually(async () => expect(await gateway.replica.inFlight()).toBe(1));
    quitter.socket.destroy();
    await gateway.drained();
  }
});

test('pipelined requests whose client hangs up are all held, and give back their room', async () => {
  const gateway = await startRig();
  gateway.models.stall();
  const client = await dial(gateway.url);
  await client.send(wholeRequest() + wholeRequest() + wholeRequest());
  await gateway.models.called(3);
  client.socket.destroy();
  await gateway.drained();
  expect((await gateway.get('/queue?reason=client_gone')).body.total).toBe(3);
});

test('a client past its rate gets 429 with Retry-After, and another client does not', async () => {
  const clients = { busy: 'busy-client-token', quiet: 'quiet-client-token' };
  const gateway = await startRig({ limits: { requestsPerMinute: 2 }, auth: { clients } });
  const as = (token: string) => gateway.chat(uniqueRequest(), { authorization: `Bearer ${token}` });
  const answers = await Promise.all([0, 1, 2].map(() => as(clients.busy)));
  const [refused, ...more] = answers.filter(({ status }) => status !== 200);
  expectError(refused!, 429, 'rate_limit_exceeded');
  expect(more).toEqual([]);
  expect(Number(refused!.headers.get('retry-after'))).toBeGreaterThan(0);
  expect((await as(clients.quiet)).status).toBe(200);
  await gateway.drained();
});

test.each([
  ['items', { queueItems: 2 }],
  ['bytes', { queueBytes: '50KB' }],
])('a queue full of %s gives 503 and an alert, drops nothing, and takes holds once it has room', async (_, limits) => {
  const history = emptyHistory();
  const receiver = await startReceiver(history);
  onTestFinished(receiver.close);
  const gateway = await startRig({ limits, alerts: [receiver.sink] });
  gateway.models.answer(offContract);
  const answers = await Promise.all([0, 1, 2, 3, 4, 5].map(() => gateway.chat(padded(20_000))));
  const held = answers.flatMap(({ body }) => body.error.queue_id ?? []);
  for (const answer of answers.filter(({ body }) => !body.error.queue_id)) expectError(answer, 503, 'queue_full');
  expect(held).toHaveLength(2);
  expect((await gateway.get('/queue')).body.items.map(({ id }: any) => id)).toEqual(held.sort());
  await eventually(() => expect(history.alerts.map(({ type }) => type)).toContain('queue_full'));

  for (const id of held) await gateway.post(`/queue/${id}/dismiss`);
  expect((await gateway.state()).queue).toEqual({ open: 0, fill: 0 });
  expectError(await gateway.chat(padded(20_000)), 400, 'held_for_review');
});

test('a slow sender gets 408, whether it stops in its head or in its body', async () => {
  const gateway = await startRig({ timeouts: { client: '1s' } });
  const stopAfter = async (start: string) => {
    const client = await dial(gateway.url);
    await client.send(start);
    expectError(await client.response(), 408, 'client_too_slow');
  };
  await Promise.all([stopAfter(headOf(100).slice(0, 40)), stopAfter(`${headOf(100)}{`)]);
  await gateway.drained();
});

test('a client that never reads its reply is dropped', async () => {
  const gateway = await startRig({ timeouts: { client: '2s' }, limits: { replyBytes: '32MB' } });
  gateway.models.answer(hugeReply);
  const client = await dial(gateway.url);
  await client.send(wholeRequest());
  await gateway.models.called(1);
  await gateway.drained();
  await expect(client.response()).rejects.toThrow('The connection closed');
});
