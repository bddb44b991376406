import { expect, test } from 'vitest';
import { competent } from '../../src/demo/behaviours.ts';
import { operatorOf } from '../cli/shell.ts';
import { startGateway } from '../support/gateway.ts';

const deliver = async (gateway) => (await gateway.chat()).headers.get('x-request-id');
const idsOf = ({ items }) => items.map(({ requestId }) => requestId);

test('each halt keeps its own recall list, in the API and on the command line', async () => {
  const gateway = await startGateway({ 'vendor/a': competent });
  const model = 'vendor/a';
  const suspect: string[] = [];
  for (const reason of ['first', 'second']) {
    suspect.push(await deliver(gateway));
    await gateway.post('/halt', { model, reason });
    await gateway.post('/canary');
    await gateway.post('/promote', { model, reason: 'mended' });
  }
  await deliver(gateway);

  const latest = (await gateway.get(`/models/${model}/recall`)).body;
  expect(latest).toMatchObject({ halt: { reason: 'second' }, halts: [{ reason: 'second' }, { reason: 'first' }] });
  expect(idsOf(latest)).toEqual([suspect[1]]);
  const { id } = latest.halts[1];
  for (const name of [model, encodeURIComponent(model)])
    expect(idsOf((await gateway.get(`/models/${name}/recall?halt=${id}`)).body)).toEqual([suspect[0]]);
  expect((await gateway.get(`/models/${model}/recall?halt=none`)).body.error.code).toBe('halt_not_found');

  const canarygate = operatorOf(gateway.url);
  expect((await canarygate('recall', model)).stdout).toMatch(
    new RegExp(`between its clean run.*was promoted.*--halt ${id}`, 's'),
  );
  expect((await canarygate('recall', model, '--halt', id)).stdout).toContain(suspect[0]);

  await gateway.reload({ models: { renamed: { id: model } } }, ['renamed']);
  expect(idsOf((await gateway.get(`/models/renamed/recall?halt=${id}`)).body)).toEqual([suspect[0]]);
});

test('a clean run dated by a clock that ran ahead does not empty the list', async () => {
  const gateway = await startGateway({ a: competent });
  gateway.advance(60_000);
  await gateway.post('/canary');
  gateway.advance(-60_000);
  const id = await deliver(gateway);
  await gateway.post('/halt', { model: 'a', reason: 'suspicious' });
  expect((await gateway.get('/models/a/recall')).body).toMatchObject({ since: null, items: [{ requestId: id }] });
});

test('a long list is read and sent over many turns of the event loop, whole and in order', async () => {
  const gateway = await startGateway({ a: competent });
  const { ledger, registry } = gateway.service.app;
  const expected = Array.from({ length: 30_500 }, (_, n) => `req_${n}`);
  for (const id of expected)
    ledger.record(registry.upstreams.get('a')!.endpoint, [Date.now(), id, 'bot', 'review', 'a', 'low', '"é"']);
  await ledger.flush();

  let turns = 0;
  let timer: NodeJS.Immediate;
  const turn = () => {
    turns++;
    timer = setImmediate(turn);
  };
  turn();
  const reading = gateway.service.app.ledger.read([registry.upstreams.get('a')!], 0);
  await reading.finally(() => clearImmediate(timer));
  expect(turns).toBeGreaterThanOrEqual(30);

  const { headers, body } = await gateway.get('/models/a/recall');
  expect(headers.get('transfer-encoding')).toBe('chunked');
  expect(idsOf(body)).toEqual(expected);
});
