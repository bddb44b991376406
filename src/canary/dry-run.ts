import { randomUUID } from 'node:crypto';
import type { FixtureResult } from '../models/records.ts';
import type { Upstream } from '../models/upstreams.ts';
import type { Store } from '../store/store.ts';
import type { CanaryClient } from './client.ts';
import { type ModelRates, modelRates } from './dry-run-report.ts';
import { type FixtureRequest, loadFixtureRequests } from './fixture-requests.ts';
import { FixtureRunner } from './fixture-runner.ts';
import { loadLiveSettings } from './live-settings.ts';
import type { Progress } from './run-context.ts';

export interface DryRunOptions {
  /** How many times each fixture is asked. */
  repeat: number;
  signal?: AbortSignal | undefined;
  onProgress?: ((progress: Progress) => void) | undefined;
}

/** Asks a model its fixtures as a run would, and stores nothing. A missed floor is tried under its own rubric once. */
export async function dryRun(
  { store, upstream, client }: { store: Store; upstream: Upstream; client: CanaryClient },
  { repeat, onProgress }: DryRunOptions,
): Promise<ModelRates> {
  const model = upstream.model.name;
  const questions = await loadFixtureRequests(store, upstream);
  const loadSettings = (question: FixtureRequest) => loadLiveSettings(store, question);
  const runner = new FixtureRunner({ upstream, client, runId: randomUUID(), loadSettings });
  const results: FixtureResult[] = [];
  const tried = new Set<FixtureRequest>();
  const report = (): void =>
    onProgress?.({ model, stage: 'fixtures', done: results.length, total: questions.length * repeat });
  report();
  for (let round = 0; round < repeat; round++) {
    client.giveAnotherChance();
    for (const question of questions) {
      const graded = await runner.ask(question, round);
      const { reply: _reply, asked: _asked, ...result } = graded.result;
      if (result.verdict === 'below_floor' && !tried.has(question)) {
        tried.add(question);
        result.disputed = (await runner.excuseIfDisputed(question, graded)).result.disputed;
      }
      results.push(result);
      report();
    }
  }
  const { spent } = client;
  return modelRates(model, results, { ...spent, cost: upstream.model.price ? spent.cost : null });
}
