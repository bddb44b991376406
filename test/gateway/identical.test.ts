import { describe, expect, test } from 'vitest';
import { competent, downgrading, offContract } from '../../src/demo/behaviours.ts';
import { eventually, startGateway, uniqueRequest } from '../support/gateway.ts';
import { STORE_KINDS } from '../support/stores.ts';

const CRITICAL = JSON.stringify({ severity: 'critical', path: 'src/users.js', reason: 'SQL injection.' });

/** Sends one request twice. The second is held for "critical" while the first one's "low" is still to come. */
async function overtaken(gateway, other) {
  const request = uniqueRequest();
  let release = () => {};
  const released = new Promise<void>((resolve) => {
    release = resolve;
  });
  gateway.provider.set('a', (call) => released.then(() => downgrading(call)));
  const first = gateway.chat(request);
  await eventually(() => expect(gateway.liveCalls()).toHaveLength(1));
  gateway.provider.set('a', () => CRITICAL);
  const { error } = (await other.chat(request)).body;
  return {
    error,
    finish: () => {
      release();
      return first;
    },
  };
}

describe.each(STORE_KINDS)('on the %s store', (store) => {
  test.each(['the same', 'another'])('a reply is not delivered once %s replica has held its request', async (where) => {
    const gateway = await startGateway({ a: competent }, { store });
    const { error, finish } = await overtaken(gateway, where === 'another' ? await gateway.replica() : gateway);
    const { status, body } = await finish();
    expect([status, body.error]).toMatchObject([400, { reason: 'violation', queue_id: error.queue_id }]);
    expect((await gateway.get('/queue')).body.items).toMatchObject([{ count: 2 }]);
  });
});

test("a person's answer that came meanwhile goes out in place of the model's", async () => {
  const gateway = await startGateway({ a: competent });
  const { error, finish } = await overtaken(gateway, gateway);
  const answer = { severity: 'high', path: 'src/users.js', reason: 'SQL injection.' };
  await gateway.post(`/queue/${error.queue_id}/resolve`, { answer });
  expect(JSON.parse((await finish()).body.choices[0].message.content)).toEqual(answer);
});

test('a reply is not delivered when the queue had no room for the identical request', async () => {
  const gateway = await startGateway({ a: competent }, { settings: { limits: { queueBytes: 1 } } });
  const { error, finish } = await overtaken(gateway, gateway);
  expect([error.code, (await finish()).body.error.code]).toEqual(['queue_full', 'queue_full']);
});

test("an admin's retry is a delivery only once the client has fetched its answer", async () => {
  const gateway = await startGateway({ a: competent });
  const request = uniqueRequest();
  gateway.provider.set('a', offContract);
  const { queue_id } = (await gateway.chat(request)).body.error;
  gateway.provider.set('a', competent);
  expect((await gateway.post(`/queue/${queue_id}/retry`)).status).toBe(200);
  const requestId = (await gateway.chat(request)).headers.get('x-request-id');
  await eventually(async () =>
    expect((await gateway.get('/models/a/recall')).body.items).toMatchObject([{ requestId }]),
  );
});
