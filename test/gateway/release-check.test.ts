import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { competent, offContract } from '../../src/demo/behaviours.ts';
import { startGateway, uniqueRequest } from '../support/gateway.ts';
import { STORE_KINDS } from '../support/stores.ts';

const idOf = (response) => response.headers.get('x-canarygate-queue-id');

describe.each(STORE_KINDS)('on the %s store', (store) => {
  test('a halt that is stored while a reply is being judged stops that reply', async () => {
    const gateway = await startGateway({ a: competent }, { store });
    const other = await gateway.replica();
    const { app } = gateway.service;
    const { callModel } = app;
    // Stands for a long judging: the reply has arrived, and the read that this began has been answered.
    app.callModel = async (call) => {
      const outcome = await callModel(call);
      await app.registry.snapshot();
      await Promise.all([other.post('/halt', { model: 'a', reason: 'in the meantime' }), sleep(5)]);
      return outcome;
    };
    const { status, body } = await gateway.chat();
    expect([status, body.error.reason, gateway.liveCalls().length]).toEqual([503, 'no_eligible_model', 1]);
  });

  test('a held request is found again when its body starts with a byte order mark', async () => {
    const gateway = await startGateway({ a: competent }, { store });
    const text = JSON.stringify(uniqueRequest());
    gateway.provider.set('a', offContract);
    const held = await gateway.chat(text);
    gateway.provider.set('a', competent);
    const again = await gateway.chat(`\ufeff${text}`);
    expect([again.status, idOf(again), gateway.liveCalls().length]).toEqual([400, idOf(held), 1]);
  });
});
