import { countsOn } from './apply-run.ts';
import { audit } from './audit.ts';
import { canaryStates } from './canary-state.ts';
import { haltsOn } from './halts.ts';
import { type BindingState, bindingStates, type FixtureResult } from './records.ts';
import type { StandingChange } from './registry.ts';
import { groundsOf } from './run-verdict.ts';
import type { RouteBinding, Upstream } from './upstreams.ts';

async function amendBindings(
  edit: StandingChange,
  upstream: Upstream,
  amend: (record: BindingState, binding: RouteBinding) => Partial<BindingState>,
): Promise<void> {
  const records = await edit.loadBindings(upstream);
  upstream.bindings.forEach((binding, index) => {
    const record = records[index];
    if (record) edit.tx.put(bindingStates, binding.key, { ...record, ...amend(record, binding) });
  });
}

/** Halts on a severity below its floor without waiting for the run's end. From here on no earlier clean run can back a promotion. */
export async function haltMidRun(edit: StandingChange, upstream: Upstream, all: FixtureResult[]): Promise<void> {
  const misses = all.filter((miss) => edit.isServed(upstream, miss));
  if (misses.length === 0) return;
  await edit.halt(upstream, groundsOf(misses));
  await amendBindings(edit, upstream, (_, binding) =>
    misses.some((miss) => countsOn(binding, miss))
      ? { proven: false, conclusive: { verdict: 'below_floor', haltsSeen: [] } }
      : {},
  );
}

/** A pass that has begun can no longer back a promotion. */
async function discountPass({ tx }: StandingChange, { canaryKey }: Upstream): Promise<void> {
  const canaryState = await tx.get(canaryStates, canaryKey);
  if (!canaryState) return;
  if (canaryState.current) canaryState.current.sitting.haltsSeen = [];
  if (canaryState.followUp?.trigger === 'ask_again') canaryState.followUp.sitting.haltsSeen = [];
  tx.put(canaryStates, canaryKey, canaryState);
}

/** On a model that is halted already, the first halt stands. The act is still recorded, and asks for a new clean run. */
export async function haltByHand(edit: StandingChange, upstream: Upstream, by: string, reason: string): Promise<void> {
  const again = (await haltsOn(edit.tx, upstream)).length > 0;
  await edit.halt(upstream, { cause: 'manual', reason, by, evidence: [] });
  if (!again) return;
  audit(edit.tx, edit.now, { by, action: 'halt', subject: upstream.model.name, reason });
  await discountPass(edit, upstream);
  await amendBindings(edit, upstream, ({ conclusive }) => ({
    conclusive: conclusive && { ...conclusive, haltsSeen: [] },
  }));
}
