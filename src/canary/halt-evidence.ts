import { halts, latestHalts } from '../models/halts.ts';
import { type FixtureResult, type Halt, type Repeat, runsOf } from '../models/records.ts';
import { isRecent } from './clock.ts';
import { isResultOf, loadFixtureRequests, repeatOf } from './fixture-requests.ts';
import { FixtureRunner } from './fixture-runner.ts';
import { loadLiveSettings } from './live-settings.ts';
import type { RunContext } from './run-context.ts';

const REPEATS = 4;

/**
 * After a halt, asks the fixture that caused it a few more times, so that a person can tell a fluke from a collapse.
 * The answers go in the halt's evidence and in its run, and change no standing.
 */
export async function gatherHaltEvidence({ store, registry, upstream, client, lease, now }: RunContext): Promise<void> {
  const { model } = upstream;
  const { halts: standing, canaryState } = (await registry.snapshot()).of(model);
  const halt = standing.find((each) => each.model === model.name && each.endpoint === upstream.endpoint);
  const miss = halt?.evidence[0];
  if (!miss || miss.repeats || !isRecent({ startedAt: Date.parse(halt.at) }, now())) return;
  const question = (await loadFixtureRequests(store, upstream)).find((each) => isResultOf(each, miss));
  if (!question || !registry.isServed(upstream, miss)) return;

  const loadSettings = () => loadLiveSettings(store, question);
  const runner = new FixtureRunner({ upstream, client, runId: halt.id, loadSettings });
  const repeats: Repeat[] = [];
  while (repeats.length < REPEATS && repeats.at(-1)?.verdict !== 'unanswered')
    repeats.push(repeatOf((await runner.repeat(question, repeats.length + 1)).result));

  const amend = (results: FixtureResult[]): FixtureResult[] =>
    results.map((each) => (isResultOf(question, each) && each.reply === miss.reply ? { ...each, repeats } : each));
  const amended = (stored: Halt): Halt => ({ ...stored, evidence: amend(stored.evidence) });
  await registry.edit(async ({ tx }) => {
    await lease.guard(tx);
    const keys = [...(await halts.all(store)).keys()];
    for (const [index, stored] of (await tx.getMany(halts, keys)).entries())
      if (stored?.id === halt.id) tx.put(halts, keys[index] as string, amended(stored));
    const latest = await tx.get(latestHalts, model.name);
    if (latest?.id === halt.id) tx.put(latestHalts, model.name, amended(latest));
    const run = canaryState.last && (await tx.get(runsOf(model.name), canaryState.last.id));
    if (run) tx.put(runsOf(model.name), run.id, { ...run, results: amend(run.results) });
  });
}
