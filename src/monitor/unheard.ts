import type { Route } from '../config/types.ts';
import { askAnother, isReady } from '../gateway/ask.ts';
import type { Ended } from '../gateway/events.ts';
import type { Delivered, Gateway } from '../gateway/types.ts';
import { exclusionFor } from '../models/eligibility.ts';
import type { RouteCandidate, Snapshot } from '../models/snapshot.ts';
import { covers, type Suspension, unheardSamples } from '../models/suspension.ts';
import { isPortable } from '../protocol/conversation.ts';
import { Table } from '../store/table.ts';
import { transact } from '../store/transaction.ts';
import { judgeSample, type SamplePair } from './sample-rule.ts';
import { traitsOf, type WatchedRoute, watched } from './watched-route.ts';

type Deps = Pick<Gateway, 'config' | 'store' | 'callModel' | 'events' | 'now'>;

interface Subject {
  watched: WatchedRoute;
  candidate: RouteCandidate;
  suspension: Suspension;
  /** The model's canary runs so far. Each new one starts a round, as each new day does. */
  runs: number;
}

interface Round {
  name: string;
  asked: number;
  inFlight: number;
}

const ROUND_CALLS = 40;
const MAX_IN_FLIGHT = 4;
const PAIRS_KEPT = 200;
const DAY_MS = 24 * 3_600_000;

/** By the suspension's id. */
const samplePairs = new Table<{ evidenceId: string; pairs: SamplePair[] }>('unheard-pairs');

/** Has each suspended model answer a bounded sample of its route's requests after they were delivered. No client hears it. */
export class UnheardSampler {
  private subjects = new Map<Route, Subject[]>();
  private readonly rounds = new Map<string, Round>();
  private snapshot: Snapshot | undefined;
  private readonly stopping = new AbortController();

  constructor(private readonly deps: Deps & { onError(error: unknown): void }) {
    deps.events.on('delivered', (ended) => {
      for (const subject of this.subjects.get(ended.context.route) ?? [])
        this.sample(subject, ended).catch(deps.onError);
    });
  }

  /** Learns who is suspended. */
  follow(snapshot: Snapshot): void {
    if (snapshot === this.snapshot) return;
    this.snapshot = snapshot;
    this.subjects = new Map();
    for (const route of this.deps.config.routes.values()) {
      const subjects = snapshot.poolsOf(route).all.flatMap((candidate) => {
        const { suspensions, canaryState } = snapshot.of(candidate.upstream.model);
        const suspension = suspensions.find((each) => covers(each, route, candidate.upstream));
        const watching = suspension && watched(route);
        return watching ? { watched: watching, candidate, suspension, runs: canaryState.runs } : [];
      });
      if (subjects.length > 0) this.subjects.set(route, subjects);
    }
  }

  stop(): void {
    this.stopping.abort();
  }

  private roundOf({ suspension, runs }: Subject): Round {
    const name = `${runs} ${Math.floor((this.deps.now() - Date.parse(suspension.at)) / DAY_MS)}`;
    const round = this.rounds.get(suspension.id) ?? { name, asked: 0, inFlight: 0 };
    if (round.name !== name) Object.assign(round, { name, asked: 0 });
    this.rounds.set(suspension.id, round);
    return round;
  }

  private async sample(subject: Subject, { context, result }: Ended<Delivered>): Promise<void> {
    const { deps } = this;
    const {
      candidate,
      watched: { contract },
    } = subject;
    const { upstream } = candidate;
    const round = this.roundOf(subject);
    const { signal } = this.stopping;
    if (round.asked >= ROUND_CALLS || round.inFlight >= MAX_IN_FLIGHT || signal.aborted) return;
    const { pass, upstream: deliverer, queueId } = result;
    const delivered = pass && !queueId && traitsOf(contract, pass);
    if (!delivered || !deliverer || deliverer === upstream || !isReady(upstream, deps.now())) return;
    // A halted model gets no client's request at all.
    if (exclusionFor({ ...candidate, suspended: false }, false, context.request)) return;
    if (!isPortable(context.request)) return;
    round.asked++;
    round.inFlight++;
    const options = { purpose: 'check', unheard: true, signal, timeoutMs: deps.config.timeouts.total } as const;
    const { verdict } = await askAnother(deps, context, contract, upstream, options).finally(() => round.inFlight--);
    const own = verdict && traitsOf(contract, verdict);
    if (!own) return;
    const other = { upstream: deliverer, verdict: pass };
    deps.events.emit('compared', { kind: 'unheard', context, own: { upstream, verdict }, other });
    await this.record(subject, [own, delivered]);
  }

  private record({ watched, suspension }: Subject, pair: SamplePair): Promise<void> {
    return transact(this.deps.store, async (tx) => {
      const stored = await tx.get(samplePairs, suspension.id);
      const pairs = [...(stored?.evidenceId === watched.id ? stored.pairs : []), pair].slice(-PAIRS_KEPT);
      tx.put(samplePairs, suspension.id, { evidenceId: watched.id, pairs });
      tx.put(unheardSamples, suspension.id, judgeSample(watched, suspension, pairs));
    });
  }
}
