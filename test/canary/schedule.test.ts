import fc from 'fast-check';
import { expect, test } from 'vitest';
import { begun, Schedule, sameCause } from '../../src/canary/schedule.ts';
import { type CanaryState, NO_CANARY_STATE, type TriggerCause } from '../../src/models/canary-state.ts';
import type { RunSummary } from '../../src/models/records.ts';

const MINUTE = 60_000;
const DAY = 1440 * MINUTE;
const START = Date.parse('2027-03-01T07:00:00Z');
const config = {
  schedule: '0 0 29 2 *',
  timezone: 'UTC',
  retryAfter: 5000,
  minGap: 5 * MINUTE,
  confirmAfter: 60 * MINUTE,
  extraRunsPerDay: 8,
  probes: 'always' as const,
};

/** Steps through minutes, raising causes and making every due run, which comes back clean. */
function play(minutes: number, raise: (minute: number) => TriggerCause[]) {
  const schedule = new Schedule(config);
  const runs: { minute: number; cause?: TriggerCause }[] = [];
  let canaryState: CanaryState = NO_CANARY_STATE;
  for (let minute = 0; minute < minutes; minute++) {
    const now = START + minute * MINUTE;
    canaryState = {
      ...canaryState,
      raised: [
        ...canaryState.raised,
        ...raise(minute).filter((cause) => !canaryState.raised.some((other) => sameCause(other, cause))),
      ],
    };
    const due = schedule.due(canaryState, now);
    if (due?.kind !== 'start') continue;
    canaryState = begun(canaryState, `run-${minute}`, due, [], now);
    const run = { id: `run-${minute}`, verdict: 'clean', finishedAt: new Date(now).toISOString() } as RunSummary;
    canaryState = schedule.after(
      canaryState,
      canaryState.current!.sitting,
      run,
      { struck: false, undecided: [] },
      now,
      0,
    );
    runs.push({ minute, cause: due.cause });
  }
  return runs;
}

const junk = (['violation', 'fingerprint', 'drift'] as const).map((kind) => ({ kind, client: 'junk' }));

test('a trigger whose runs come back clean backs off, and takes half the budget at most', () => {
  expect(play(1440, () => junk.slice(0, 1)).map(({ minute }) => minute)).toEqual([0, 5, 15, 35, 75]);
});

test("whatever one client raises, runs keep their gap and their budget, and another client's drift gets its run", () => {
  const noise = fc.array(fc.subarray(junk), { minLength: 1, maxLength: 40 });
  fc.assert(
    fc.property(noise, fc.integer({ min: 1, max: 2800 }), (pattern, at) => {
      const runs = play(2880, (minute) => [
        ...pattern[Math.floor(minute / 7) % pattern.length]!,
        ...(minute === at ? [{ kind: 'drift' as const, client: 'bot' }] : []),
      ]);
      const extra = runs.filter(({ cause }) => cause);
      for (const [index, { minute }] of runs.entries())
        if (index > 0) expect(minute - runs[index - 1]!.minute).toBeGreaterThanOrEqual(5);
      for (const { minute } of extra)
        expect(
          extra.filter((run) => run.minute <= minute && (minute - run.minute) * MINUTE < DAY).length,
        ).toBeLessThanOrEqual(8);
      expect(runs.some(({ minute }) => minute >= at && minute <= at + 5)).toBe(true);
    }),
    { seed: 5, numRuns: 60 },
  );
});

test('the schedule is read in its time zone', () => {
  const schedule = new Schedule({ ...config, schedule: '17 6 * * *', timezone: 'Asia/Tokyo' });
  expect(new Date(schedule.scheduledAt({ ...NO_CANARY_STATE, sittingAt: START })!).toISOString()).toBe(
    '2027-03-01T21:17:00.000Z',
  );
});

test('violations from many clients leave a run for each other kind of trigger', () => {
  const violations = ['one', 'two', 'three', 'four', 'five'].map((client) => ({ kind: 'violation' as const, client }));
  const late: Record<number, TriggerCause[]> = {
    600: [{ kind: 'fingerprint', client: 'one' }],
    700: [{ kind: 'drift', client: 'one' }],
  };
  expect(
    play(1000, (minute) => late[minute] ?? violations)
      .slice(-2)
      .map(({ minute }) => minute),
  ).toEqual([600, 700]);
});

test('asking again does not put a triggered run off', () => {
  const last = { trigger: 'ask_again', finishedAt: new Date(START + 5 * MINUTE).toISOString() } as RunSummary;
  const canaryState = { ...NO_CANARY_STATE, runs: 5, sittingAt: START, last, raised: junk };
  expect(new Schedule(config).due(canaryState, START + 5 * MINUTE)).toMatchObject({ trigger: 'violation' });
});
