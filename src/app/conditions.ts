import { clearCondition, conditions, raiseCondition } from '../alerts/events.ts';
import type { Route } from '../config/types.ts';
import { barsOn } from '../gateway/failure.ts';
import type { View } from '../registry/view.ts';
import { barOf } from '../standing/eligibility.ts';
import type { App } from './assemble.ts';

const REMIND_MS = 6 * 3_600_000;
/** An open circuit may close in a second, and is one replica's own, so a route that only circuits have emptied gets this long. */
const OUTAGE_PATIENCE_MS = 60_000;

/** Raises and clears the alerts that no single change causes: a route that nobody may serve, and a canary that is overdue. */
export class Conditions {
  private readonly outageSince = new Map<string, number>();

  async check(app: App): Promise<void> {
    const { store, registry, canary } = app;
    const routes = [...app.config.routes.values()];
    const view = await registry.current();
    const now = app.now();
    const raised = await conditions.getMany(
      store,
      routes.map(({ name }) => `route ${name}`),
    );
    for (const [index, route] of routes.entries()) {
      const key = `route ${route.name}`;
      const state = this.stateOf(view, route, now);
      if (state === 'empty') {
        await raiseCondition(
          store,
          key,
          { type: 'no_eligible_model', route: route.name, reasons: barsOn(view, route, now) },
          now,
          REMIND_MS,
        );
      } else if (state === 'served' && raised[index] !== undefined) {
        await clearCondition(store, key, { type: 'route_recovered', route: route.name }, now);
      }
    }
    for (const [model, { plan }] of view.models) {
      const dueAt = canary.schedule.overdueSince(plan, now);
      if (dueAt !== undefined)
        await raiseCondition(store, `overdue ${model}`, { type: 'canary_overdue', model, dueAt }, now, REMIND_MS);
    }
  }

  private stateOf(view: View, route: Route, now: number): 'served' | 'empty' | 'unsettled' {
    const candidates = view.poolsOf(route).all;
    const standing = candidates.filter((candidate) => !barOf(candidate, false));
    if (standing.some(({ member }) => !member.circuit.isTripped(now))) {
      this.outageSince.delete(route.name);
      return 'served';
    }
    if (standing.length === 0) return candidates.some(({ awaited }) => awaited) ? 'unsettled' : 'empty';
    const since = this.outageSince.get(route.name) ?? now;
    this.outageSince.set(route.name, since);
    const stillFailing = standing.every(({ member }) => member.circuit.isOpen(now));
    return stillFailing && now - since >= OUTAGE_PATIENCE_MS ? 'empty' : 'unsettled';
  }
}
