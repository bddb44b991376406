// The real failover and circuits on a simulated clock, so that hours of blips take seconds.
import { EventEmitter } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { competent } from '../../src/demo/behaviours.ts';
import { Failover } from '../../src/gateway/failover.ts';
import { chat } from '../../src/protocol/chat/index.ts';
import { requestOf } from '../../src/protocol/request.ts';
import { fault } from '../../src/upstream/faults.ts';
import { seeded } from '../faults/deployment.ts';
import { startGateway, uniqueRequest } from '../support/gateway.ts';

// Fake timers do not reach this module.
vi.mock('node:timers/promises', async (original) => {
  const real = await original<any>();
  return {
    ...real,
    setTimeout: (ms: number, ...rest: unknown[]) => (vi.isFakeTimers() ? after(ms) : real.setTimeout(ms, ...rest)),
  };
});

const BATCH = 2000;
const FAULTS = [
  fault('server_error', '503', { retryable: true }),
  fault('rate_limited', '429', { retryable: true }),
  fault('rate_limited', '429', { retryable: true, retryAfterMs: 1000 }),
  fault('network', 'reset', { retryable: true }),
  fault('network', 'refused'),
];
const after = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

const CASES = [1, 8, 64].flatMap((atOnce) =>
  [200, 2000, 150_000].map((latencyMs) => ({ atOnce, latencyMs, seed: atOnce + latencyMs })),
);

test.each(CASES)('$atOnce at once, $latencyMs ms a reply, down half of the time: all are answered', async (given) => {
  const { atOnce, latencyMs, seed } = given;
  const models = atOnce === 8 ? { a: competent, b: competent } : { a: competent };
  const running = await startGateway(models, { settings: { timeouts: { outage: undefined } } });
  const { app } = running.service;
  const view = await app.registry.snapshot();
  await running.close();
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'Date'] });
  onTestFinished(() => void vi.useRealTimers());

  const random = seeded(seed);
  const blips = [{ from: 0, to: Date.now(), ending: FAULTS[0], calls: 0 }];
  const callModel = async () => {
    while (blips.at(-1)!.to <= Date.now()) {
      const from = blips.at(-1)!.to + 500 + random() * 4000;
      blips.push({ from, to: from + random() * 5000, ending: FAULTS[Math.floor(random() * FAULTS.length)], calls: 0 });
    }
    const blip = blips.at(-1)!;
    const failed = blip.from <= Date.now();
    if (failed) blip.calls++;
    const ms = failed ? 5 : latencyMs * (0.5 + random());
    await after(ms);
    return { ...(failed ? blip.ending : { kind: 'reply' }), latencyMs: ms };
  };
  const gateway: any = {
    ...app,
    events: new EventEmitter(),
    registry: { snapshot: async () => view },
    callModel,
    now: Date.now,
    random,
  };
  const about = {
    id: '',
    client: '',
    route: app.config.routes.get('review')!,
    request: requestOf(chat, uniqueRequest()),
  };
  let [sent, answered] = [0, 0];
  const client = async () => {
    while (sent++ < BATCH)
      if (await new Failover(gateway, { ...about, signal: new AbortController().signal }, view, { reading: {} }).next())
        answered++;
  };
  let working = atOnce;
  for (let started = 0; started < atOnce; started++) void client().finally(() => working--);
  while (working > 0) {
    vi.advanceTimersToNextTimer();
    await setImmediate();
  }

  expect(answered).toBe(BATCH);
  const worst = Math.max(...blips.map(({ calls }) => calls));
  expect(worst).toBeGreaterThan(0);
  // Each request's call under way and two tries of each model, and then the trials.
  expect(worst).toBeLessThan((1 + 2 * Object.keys(models).length) * atOnce + 10);
});
