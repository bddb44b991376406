import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { Agent } from 'undici';
import { onTestFinished } from 'vitest';
import { type Event, raise } from '../../src/alerts/events.ts';
import { createSender } from '../../src/alerts/sender.ts';
import type { AlertSink } from '../../src/config/types.ts';
import { openStore } from '../../src/store/open.ts';
import { transact } from '../../src/store/transaction.ts';
import { silentLog } from '../../src/telemetry/log.ts';
import { freshStoreConfig, type STORE_KINDS } from '../support/stores.ts';

export const SECRET = `whsec_${Buffer.alloc(32, 7).toString('base64')}`;

/** A local HTTP receiver. Set `answer` to choose its status; with undefined it never answers. */
export async function startReceiver(type: AlertSink['type']) {
  const server = createServer(async (request, response) => {
    const raw = await text(request);
    const body = JSON.parse(raw);
    const status = receiver.answer(body, response);
    receiver.seen.push({ raw, body, status, headers: request.headers });
    if (status) response.writeHead(status).end();
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/secret-path`;
  const receiver = {
    sink: { type, url, secret: SECRET, routingKey: 'secret-routing-key' } as AlertSink,
    seen: [] as { raw: string; body: any; status: number | undefined; headers: any }[],
    answer: (_body: any, _response: ServerResponse): number | undefined => 200,
    accepted: () => receiver.seen.filter(({ status }) => status === 200).map(({ body }) => body),
  };
  return receiver;
}

export function localDispatcher() {
  const dispatcher = new Agent();
  onTestFinished(() => dispatcher.destroy());
  return dispatcher;
}

/** A store, a clock that the test moves, and senders that stand for replicas. */
export async function setUp(kind: (typeof STORE_KINDS)[number] = 'embedded', log = silentLog) {
  const { config, stop } = await freshStoreConfig(kind);
  const store = await openStore(config, silentLog);
  onTestFinished(() => store.close().then(stop));
  const clock = { time: Date.now() };
  const around = {
    store,
    log,
    publicUrl: 'https://gate.example',
    dispatcher: localDispatcher(),
    now: () => clock.time,
  };
  return {
    store,
    clock,
    sender: (...receivers: { sink: AlertSink }[]) =>
      createSender({ ...around, sinks: receivers.map(({ sink }) => sink) }),
    happen: (events: Event[]) =>
      transact(store, (tx) => {
        for (const event of events) raise(tx, event, clock.time);
      }),
  };
}

export const halt = (model: string) =>
  ({
    type: 'halt',
    model,
    incident: `incident-${model}`,
    cause: 'below_floor',
    reason: 'It answered below a floor.',
    misses: [{ route: 'review', fixture: 'sqli-string-concat', floor: 'high', severity: 'low', codes: [] }],
  }) satisfies Event;

export const holds = (count: number): Event[] =>
  Array.from({ length: count }, (_, id) => ({ type: 'hold', id: `q${id}`, route: 'review', reason: 'violation' }));
