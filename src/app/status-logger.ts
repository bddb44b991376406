import { loadModelState, statusOf } from '../admin/state.ts';
import type { ModelState } from '../admin/state-schema.ts';
import type { Snapshot } from '../models/snapshot.ts';
import type { App } from './assemble.ts';

const LEVELS = { active: 'info', unproven: 'info', suspended: 'error', halted: 'error' } as const;

/** Logs each model's status at the start and whenever it changes, whichever process changed it. */
export class StatusLogger {
  private readonly announced = new Map<string, ModelState['status']>();

  async check(app: App, snapshot: Snapshot): Promise<void> {
    for (const [model, own] of snapshot.models) {
      if (this.announced.get(model) === statusOf(own)) continue;
      const { status, halt, suspensions } = await loadModelState(app, snapshot, own);
      this.announced.set(model, status);
      app.log[LEVELS[status]]({ model, status, reason: (halt ?? suspensions[0])?.reason }, 'model status');
    }
  }
}
