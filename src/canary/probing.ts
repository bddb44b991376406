import { randomUUID } from 'node:crypto';
import { timeOf } from '../json/shapes.ts';
import { canaryStates, NO_CANARY_STATE, type Probing } from '../models/canary-state.ts';
import { PROBES, type ProbeName } from '../models/ladder.ts';
import { type ProbeReport, type ProbeResult, probeReports } from '../models/records.ts';
import { cassetteKey, cassetteOf, eraseCassette, replayOrAsk } from './cassette.ts';
import type { CompletedOutcome } from './client.ts';
import { isAhead, isRecent } from './clock.ts';
import { drawProbe, PROBE_VERSION, type Probe } from './probes.ts';
import type { RunContext } from './run-context.ts';

const ATTEMPTS = [1, 2];

/** The two-run rule: PASS needs both, any FAIL is FAIL with its reason, and what is left is UNKNOWN. */
export function combine(attempts: readonly ProbeResult[]): ProbeResult {
  const worst = attempts.find(({ status }) => status === 'FAIL') ?? attempts.find(({ status }) => status === 'UNKNOWN');
  return {
    status: worst?.status ?? 'PASS',
    reason: worst?.reason,
    slowestMs: Math.max(...attempts.map(({ slowestMs }) => slowestMs)),
    fences: attempts.reduce((sum, { fences }) => sum + fences, 0),
  };
}

function checkAttempt({ upstream }: RunContext, probe: Probe, outcome: CompletedOutcome): ProbeResult {
  const timing = { slowestMs: Math.round(outcome.latencyMs), fences: 0 };
  if (outcome.kind === 'fault') return { status: 'UNKNOWN', reason: outcome.fault.summary, ...timing };
  if (outcome.kind === 'filtered')
    return { status: 'UNKNOWN', reason: "the provider's filter refused the prompt", ...timing };
  const choice = outcome.kind === 'reply' ? outcome.completion.choices[0] : undefined;
  if (choice?.finish !== 'stop' || choice.refusal)
    return { status: 'FAIL', reason: 'it refused, or its reply was cut short', ...timing };
  const { pass, reason, fenced } = probe.check(choice.content ?? '', upstream.model.templateOpensThink);
  return { ...timing, status: pass ? 'PASS' : 'FAIL', reason, fences: fenced ? 1 : 0 };
}

async function askProbes(context: RunContext, seed: string): Promise<ProbeReport['results']> {
  const { upstream, client, onProgress } = context;
  const protocol = upstream.probeProtocol;
  const cassette = cassetteOf(context, 'probes');
  const results: Partial<Record<ProbeName, ProbeResult>> = {};
  let done = 0;
  for (const name of PROBES) {
    const attempts: ProbeResult[] = [];
    for (const attempt of ATTEMPTS) {
      const probe = drawProbe(name, { seed, attempt, maxPromptChars: upstream.model.maxPromptChars });
      const key = cassetteKey(upstream, seed, probe.prompt, attempt);
      const ask = (): Promise<CompletedOutcome> => client.ask(protocol, protocol.build({ user: probe.prompt }));
      const { outcome, record } = await replayOrAsk(cassette, key, ask);
      await record();
      attempts.push(checkAttempt(context, probe, outcome));
      onProgress?.({
        model: upstream.model.name,
        stage: 'probes',
        done: ++done,
        total: PROBES.length * ATTEMPTS.length,
      });
    }
    results[name] = combine(attempts);
  }
  return results as ProbeReport['results'];
}

/** The probing to do now: the one that the canary state has, if it is recent enough to go on with, or else a new one. */
function begin(
  { registry, upstream, lease, schedule }: RunContext,
  demanded: boolean,
  recorded: Recorded | undefined,
): Promise<Probing | undefined> {
  return registry.edit(async ({ tx, now }) => {
    await lease.guard(tx);
    const canaryState = (await tx.get(canaryStates, upstream.canaryKey)) ?? NO_CANARY_STATE;
    const { probing } = canaryState;
    if (!demanded && !schedule.probesDue(upstream, canaryState, await tx.get(probeReports, upstream.probeKey), now))
      return undefined;
    const goOn = recorded
      ? probing?.seed === recorded.seed
      : probing && isRecent(probing, now) && !(demanded && probing.tries > 0);
    if (goOn) return probing;
    const fresh = { seed: recorded?.seed ?? randomUUID(), startedAt: recorded?.startedAt ?? now, tries: 0, dueAt: now };
    await eraseCassette(tx, upstream, 'probes');
    tx.put(canaryStates, upstream.canaryKey, { ...canaryState, probing: fresh });
    return fresh;
  });
}

/** A run that a cassette file holds. */
export interface Recorded {
  seed: string;
  startedAt: number;
}

/** Probes a model if that is due or demanded, and stores its matrix. Probes never strike or halt. */
export async function makeProbes(
  context: RunContext,
  demanded: boolean,
  recorded?: Recorded,
): Promise<ProbeReport | undefined> {
  const { registry, upstream, lease, schedule, client } = context;
  const probing = await begin(context, demanded, recorded);
  if (!probing) return undefined;
  client.giveAnotherChance();
  const results = await askProbes(context, probing.seed);

  return registry.edit(async ({ tx, now }) => {
    await lease.guard(tx);
    // Dated by its start, since replayed answers are that old. A replay of an old file does not replace a newer matrix.
    const report = { at: timeOf(probing.startedAt), version: PROBE_VERSION, results };
    const storedAt = Date.parse((await tx.get(probeReports, upstream.probeKey))?.at ?? report.at);
    if (!recorded || storedAt <= probing.startedAt || isAhead(storedAt, now))
      tx.put(probeReports, upstream.probeKey, report);
    const tries = probing.tries + 1;
    const again = Object.values(results).some(({ status }) => status === 'UNKNOWN');
    const dueAt = Math.max(now + schedule.backOff(tries), client.notBefore);
    if (!again) await eraseCassette(tx, upstream, 'probes');
    const canaryState = (await tx.get(canaryStates, upstream.canaryKey)) ?? NO_CANARY_STATE;
    tx.put(canaryStates, upstream.canaryKey, {
      ...canaryState,
      probing: again ? { ...probing, tries, dueAt } : undefined,
    });
    return report;
  });
}
