import { clearCondition, conditions, raiseCondition } from '../alerts/events.ts';
import type { Route } from '../config/types.ts';
import { exclusionsFor } from '../gateway/failure.ts';
import { exclusionFor } from '../models/eligibility.ts';
import type { Snapshot } from '../models/snapshot.ts';
import type { App } from './assemble.ts';

const REMIND_MS = 6 * 3_600_000;
/** An open circuit may close in a second, and is one replica's own, so a route that only circuits have emptied gets this long. */
const OUTAGE_PATIENCE_MS = 60_000;
/** While nothing changes here, how often the store is asked what other replicas have raised or cleared. */
const RECHECK_MS = 10_000;

/** Raises and clears the alerts that no single change causes: a route that nobody may serve, and a canary that is overdue. */
export class Conditions {
  private readonly outageSince = new Map<string, number>();
  private last: { snapshot: Snapshot; findings: string; at: number } | undefined;

  async check(app: App, snapshot: Snapshot): Promise<void> {
    const { store, canary } = app;
    const now = app.now();
    const routes = [...app.config.routes.values()];
    const states = routes.map((route) => this.stateOf(snapshot, route, now));
    const overdue = [...snapshot.models].flatMap(([model, { canaryState }]) => {
      const dueAt = canary.schedule.overdueSince(canaryState, now);
      return dueAt === undefined ? [] : [{ model, dueAt }];
    });
    const findings = JSON.stringify([states, overdue]);
    const { last } = this;
    if (last?.snapshot === snapshot && last.findings === findings && Math.abs(now - last.at) < RECHECK_MS) return;

    const raised = await conditions.getMany(
      store,
      routes.map(({ name }) => `route ${name}`),
    );
    for (const [index, route] of routes.entries()) {
      const key = `route ${route.name}`;
      if (states[index] === 'empty') {
        await raiseCondition(
          store,
          key,
          { type: 'no_eligible_model', route: route.name, reasons: exclusionsFor(snapshot, route, now) },
          now,
          REMIND_MS,
        );
      } else if (states[index] === 'served' && raised[index] !== undefined) {
        await clearCondition(store, key, { type: 'route_recovered', route: route.name }, now);
      }
    }
    for (const { model, dueAt } of overdue)
      await raiseCondition(store, `overdue ${model}`, { type: 'canary_overdue', model, dueAt }, now, REMIND_MS);
    this.last = { snapshot, findings, at: now };
  }

  private stateOf(snapshot: Snapshot, route: Route, now: number): 'served' | 'empty' | 'unsettled' {
    const candidates = snapshot.poolsOf(route).all;
    const standing = candidates.filter((candidate) => !exclusionFor(candidate, false));
    if (standing.some(({ upstream }) => !upstream.circuit.isTripped(now))) {
      this.outageSince.delete(route.name);
      return 'served';
    }
    if (standing.length === 0)
      return candidates.some(({ awaited, verdictNear }) => awaited || verdictNear) ? 'unsettled' : 'empty';
    const since = this.outageSince.get(route.name) ?? now;
    this.outageSince.set(route.name, since);
    const stillFailing = standing.every(({ upstream }) => upstream.circuit.isOpen(now));
    return stillFailing && now - since >= OUTAGE_PATIENCE_MS ? 'empty' : 'unsettled';
  }
}
