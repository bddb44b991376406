import { expect, test } from 'vitest';
import { competent } from '../../src/demo/behaviours.ts';
import { eventually, startGateway } from '../support/gateway.ts';

// The limit is real and so is the wait, so the two cases run side by side.
test('a run for two models finishes on 20 requests a minute, whether or not `rpm` is set', {
  timeout: 150_000,
}, async () => {
  const models = { a: competent, b: competent };
  const start = (settings) => startGateway(models, { provider: { rpm: 20 }, settings, settle: false });
  const [told, untold] = await Promise.all([start({ providers: { sim: { rpm: 20 } } }), start({})]);
  const proven = { status: 'active', runs: 1, lastResult: { errors: 0, passed: 15 } };
  for (const gateway of [told, untold]) {
    await eventually(
      async () => expect((await gateway.state()).models).toMatchObject({ a: proven, b: proven }),
      130_000,
    );
  }
  const faults = async (gateway) =>
    Object.values<any>((await gateway.state()).models).reduce(
      (sum, { traffic }) => sum + traffic.total.canary.faults,
      0,
    );
  expect(await faults(told)).toBe(0);
  expect(await faults(untold)).toBeLessThanOrEqual(6);
});
