import pLimit from 'p-limit';
import { expect, test } from 'vitest';
import { competent } from '../../src/demo/behaviours.ts';
import { seeded } from './deployment.ts';
import { BLIP_FAULTS } from './models.ts';
import { startRig } from './rig.ts';

const BATCH = 2000;
const AT_ONCE = 16;
const LONGEST_BLIP_MS = 5000;

test('a batch goes through random blips with nothing held, and the provider is not hammered', {
  timeout: 120_000,
}, async () => {
  const gateway = await startRig({ timeouts: { outage: undefined } });
  const random = seeded(1);
  // Each begins after so many answers, so that a fast machine meets them all.
  const blips = BLIP_FAULTS.map((fault, index) => ({
    fault,
    after: (index + random()) * (BATCH / (BLIP_FAULTS.length + 1)),
    ms: index === 0 ? LONGEST_BLIP_MS : random() * LONGEST_BLIP_MS,
    until: 0,
    calls: 0,
  }));
  let answered = 0;
  gateway.models.answer((call) => {
    const due = blips.findLast(({ after }) => after <= answered);
    if (due) due.until ||= Date.now() + due.ms;
    if (due && Date.now() < due.until) {
      due.calls++;
      return due.fault;
    }
    answered++;
    return competent(call);
  });
  const statuses = await pLimit(AT_ONCE).map(Array.from({ length: BATCH }), async () => (await gateway.chat()).status);
  expect(new Set(statuses)).toEqual(new Set([200]));
  expect((await gateway.state()).queue.open).toBe(0);
  for (const { calls } of blips) {
    expect(calls).toBeGreaterThan(0);
    // The calls under way, those that open two circuits, and then a trial a second.
    expect(calls).toBeLessThan(3 * AT_ONCE);
  }
});
