import { randomUUID } from 'node:crypto';
import { timeOf } from '../json/shapes.ts';
import { NO_PLAN, type Probing, plans } from '../registry/plan.ts';
import { type ProbeReport, type ProbeResult, probeReports } from '../registry/records.ts';
import { PROBES, type ProbeName } from '../standing/ladder.ts';
import { bothCassettes, type Cassette, cassetteKey, eraseReel, storedCassette } from './cassette.ts';
import { isAhead, isRecent } from './clock.ts';
import type { Exam } from './exam.ts';
import type { Heard } from './examiner.ts';
import { drawProbe, PROBE_VERSION, type Probe } from './probes.ts';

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

function checkAttempt({ member }: Exam, probe: Probe, heard: Heard): ProbeResult {
  const timing = { slowestMs: Math.round(heard.latencyMs), fences: 0 };
  if (heard.kind === 'fault') return { status: 'UNKNOWN', reason: heard.fault.summary, ...timing };
  if (heard.kind === 'filtered')
    return { status: 'UNKNOWN', reason: "the provider's filter refused the prompt", ...timing };
  const choice = heard.kind === 'reply' ? heard.completion.choices[0] : undefined;
  if (choice?.finish !== 'stop' || choice.refusal)
    return { status: 'FAIL', reason: 'it refused, or its reply was cut short', ...timing };
  const { pass, reason, fenced } = probe.check(choice.content ?? '', member.model.templateOpensThink);
  return { ...timing, status: pass ? 'PASS' : 'FAIL', reason, fences: fenced ? 1 : 0 };
}

async function askProbes(exam: Exam, seed: string, cassette: Cassette): Promise<ProbeReport['results']> {
  const { member, examiner, onProgress } = exam;
  const results: Partial<Record<ProbeName, ProbeResult>> = {};
  let done = 0;
  for (const name of PROBES) {
    const attempts: ProbeResult[] = [];
    for (const attempt of ATTEMPTS) {
      const probe = drawProbe(name, { seed, attempt, maxPromptChars: member.model.maxPromptChars });
      const key = cassetteKey(member, seed, probe.prompt, attempt);
      const replayed = await cassette.replay(key);
      const heard = replayed ?? (await examiner.ask({ messages: [{ role: 'user', content: probe.prompt }] }));
      if (!replayed && heard.kind !== 'fault' && heard.kind !== 'filtered') await cassette.record(key, heard);
      attempts.push(checkAttempt(exam, probe, heard));
      onProgress?.({ model: member.model.name, stage: 'probes', done: ++done, total: PROBES.length * ATTEMPTS.length });
    }
    results[name] = combine(attempts);
  }
  return results as ProbeReport['results'];
}

/** The probing to do now: the one that the plan has, if it is recent enough to go on with, or else a new one. */
function begin(
  { registry, member, lease, schedule }: Exam,
  demanded: boolean,
  recorded: Recorded | undefined,
): Promise<Probing | undefined> {
  return registry.edit(async ({ tx, now }) => {
    await lease.guard(tx);
    const plan = (await tx.get(plans, member.planKey)) ?? NO_PLAN;
    const { probing } = plan;
    if (!demanded && !schedule.probesDue(member, plan, await tx.get(probeReports, member.probeKey), now))
      return undefined;
    const goOn = recorded
      ? probing?.seed === recorded.seed
      : probing && isRecent(probing, now) && !(demanded && probing.tries > 0);
    if (goOn) return probing;
    const fresh = { seed: recorded?.seed ?? randomUUID(), startedAt: recorded?.startedAt ?? now, tries: 0, dueAt: now };
    await eraseReel(tx, member, 'probes');
    tx.put(plans, member.planKey, { ...plan, probing: fresh });
    return fresh;
  });
}

/** A run that a cassette file holds. */
export interface Recorded {
  seed: string;
  startedAt: number;
}

/** Probes a model if that is due or demanded, and stores its matrix. Probes never strike or halt. */
export async function makeProbes(exam: Exam, demanded: boolean, recorded?: Recorded): Promise<ProbeReport | undefined> {
  const { store, registry, member, lease, schedule, examiner } = exam;
  const probing = await begin(exam, demanded, recorded);
  if (!probing) return undefined;
  examiner.giveAnotherChance();
  const stored = storedCassette(store, member, 'probes', lease.guard);
  const results = await askProbes(exam, probing.seed, exam.cassette ? bothCassettes(exam.cassette, stored) : stored);

  return registry.edit(async ({ tx, now }) => {
    await lease.guard(tx);
    // Dated by its start, since replayed answers are that old. A replay of an old file does not replace a newer matrix.
    const report = { at: timeOf(probing.startedAt), version: PROBE_VERSION, results };
    const storedAt = Date.parse((await tx.get(probeReports, member.probeKey))?.at ?? report.at);
    if (!recorded || storedAt <= probing.startedAt || isAhead(storedAt, now))
      tx.put(probeReports, member.probeKey, report);
    const tries = probing.tries + 1;
    const again = Object.values(results).some(({ status }) => status === 'UNKNOWN');
    const dueAt = Math.max(now + schedule.backOff(tries), examiner.notBefore);
    if (!again) await eraseReel(tx, member, 'probes');
    const plan = (await tx.get(plans, member.planKey)) ?? NO_PLAN;
    tx.put(plans, member.planKey, { ...plan, probing: again ? { ...probing, tries, dueAt } : undefined });
    return report;
  });
}
