import { LRUCache } from 'lru-cache';
import { fingerprintsOf, withFingerprints } from '../canary/fingerprints.ts';
import { sameCause } from '../canary/schedule.ts';
import type { Events } from '../gateway/events.ts';
import { canaryStates, type TriggerCause } from '../models/canary-state.ts';
import type { Registry } from '../models/registry.ts';
import type { Upstream } from '../models/upstreams.ts';
import type { Transaction } from '../store/transaction.ts';

interface Pending {
  causes: TriggerCause[];
  /** Each unfamiliar fingerprint, with the client that saw it. */
  fingerprints: Map<string, string>;
}

const FINGERPRINTS_CAP = 64;

/** Gathers live traffic's reasons to bring a model's next canary run forward. */
export class RunTriggers {
  private pending = new Map<Upstream, Pending>();
  private readonly familiar = new Map<Upstream, LRUCache<string, true>>();

  constructor(private readonly registry: Registry) {}

  subscribe(events: Events): void {
    events.on('call', ({ context, model, purpose, outcome }) => {
      if (purpose !== 'live' || outcome.kind !== 'fault' || outcome.fault.code !== 'rejected') return;
      // A setting that the provider rejects may be one that the model was proven without. All clients share this cause.
      if (context?.request.protocol.settings.has(outcome.fault.param ?? ''))
        this.raise(this.registry.upstreams.get(model.name) as Upstream, { kind: 'violation', client: '' });
    });
    events.on('judged', ({ context, upstream, verdict }) => {
      if (verdict.kind !== 'pass') this.raise(upstream, { kind: 'violation', client: context.client });
    });
    events.on('delivered', ({ context, result: { upstream, completion, queueId } }) => {
      if (!upstream || queueId) return;
      for (const fingerprint of fingerprintsOf(completion)) this.saw(upstream, context.client, fingerprint);
    });
  }

  raise(upstream: Upstream, cause: TriggerCause): void {
    const { causes } = this.pendingFor(upstream);
    if (!causes.some((other) => sameCause(other, cause))) causes.push(cause);
  }

  /** Calls must not overlap. */
  async flush(): Promise<void> {
    const { pending } = this;
    if (pending.size === 0) return;
    this.pending = new Map();
    try {
      await this.registry.edit(async ({ tx }) => {
        for (const [upstream, seen] of pending) await addToPlan(tx, upstream, seen);
      });
    } catch (error) {
      for (const [upstream, { causes, fingerprints }] of pending) {
        for (const cause of causes) this.raise(upstream, cause);
        for (const [fingerprint, client] of fingerprints) this.keep(upstream, client, fingerprint);
      }
      throw error;
    }
  }

  private saw(upstream: Upstream, client: string, fingerprint: string): void {
    const familiar = this.familiar.get(upstream) ?? new LRUCache<string, true>({ max: FINGERPRINTS_CAP });
    if (familiar.has(fingerprint)) return;
    this.familiar.set(upstream, familiar.set(fingerprint, true));
    this.keep(upstream, client, fingerprint);
  }

  private keep(upstream: Upstream, client: string, fingerprint: string): void {
    const { fingerprints } = this.pendingFor(upstream);
    if (fingerprints.size < FINGERPRINTS_CAP) fingerprints.set(fingerprint, client);
  }

  private pendingFor(upstream: Upstream): Pending {
    const pending = this.pending.get(upstream) ?? { causes: [], fingerprints: new Map() };
    this.pending.set(upstream, pending);
    return pending;
  }
}

async function addToPlan(tx: Transaction, upstream: Upstream, { causes, fingerprints: seen }: Pending): Promise<void> {
  const canaryState = await tx.get(canaryStates, upstream.canaryKey);
  if (!canaryState || upstream.bindings.length === 0) return;
  const fingerprints = withFingerprints(canaryState.fingerprints, seen.keys());
  const surprised = [...seen].filter(
    ([each]) =>
      canaryState.fingerprints.length > 0 &&
      withFingerprints(canaryState.fingerprints, [each]) !== canaryState.fingerprints,
  );
  const raised = [...canaryState.raised];
  for (const cause of [...causes, ...surprised.map(([, client]): TriggerCause => ({ kind: 'fingerprint', client }))]) {
    if (!raised.some((other) => sameCause(other, cause))) raised.push(cause);
  }
  if (raised.length > canaryState.raised.length || fingerprints !== canaryState.fingerprints)
    tx.put(canaryStates, upstream.canaryKey, { ...canaryState, raised, fingerprints });
}
