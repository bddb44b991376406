import { expect, test } from 'vitest';
import { competent } from '../../src/demo/behaviours.ts';
import { eventually, startGateway } from '../support/gateway.ts';

const probed = (gateway) =>
  [...new Set(gateway.provider.calls.filter(({ kind }) => kind === 'probe').map(({ model }) => model))].sort();
const review = { models: ['a', 'b'] };
const gated = { review, labels: { models: ['b'], contract: 'none', job: 'chat' } };
const start = (probes: string, routes: object) =>
  startGateway({ a: competent, b: competent }, { settings: { canary: { probes }, routes }, settle: false });

test.each([
  ['always', { review }, ['a', 'b']],
  ['auto', gated, ['b']],
  ['auto', { review }, []],
  ['off', { review }, []],
])('under probes: %s and %j, runs are followed by the probes of %j', async (probes, routes, expected) => {
  const gateway = await start(probes, routes);
  await gateway.post('/canary');
  expect(probed(gateway)).toEqual(expected);
  expect((await gateway.chat()).status).toBe(200);
});

test('under auto, a model is probed as soon as its route gains a job', async () => {
  const gateway = await start('auto', { review });
  await gateway.post('/canary');
  await gateway.reload({ canary: { probes: 'auto' }, routes: gated });
  await eventually(async () => expect((await gateway.state()).routes.labels.eligible).toEqual(['b']));
});

test('under off, probes are still made on demand, each demanded run is a new one, and a job is refused', async () => {
  const gateway = await start('off', { review });
  await gateway.post('/canary');
  const { canary, registry } = gateway.service.app;
  const member = registry.upstreams.get('a')!;
  expect((await canary.runOnce(member, {})).id).not.toBe((await canary.runOnce(member, {})).id);
  expect((await canary.probeOnce(member, {})).results.json.status).toBe('PASS');
  await expect(gateway.reload({ canary: { probes: 'off' }, routes: gated })).rejects.toThrow(/job.*probes/s);
});
