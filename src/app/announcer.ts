import type { View } from '../registry/view.ts';
import type { App } from './assemble.ts';
import { modelState, statusOf } from './state.ts';
import type { ModelState } from './state-schema.ts';

const LEVELS = { active: 'info', unproven: 'info', halted: 'error' } as const;

/** Logs each model's status at the start and whenever it changes, whichever process changed it. */
export class Announcer {
  private readonly announced = new Map<string, ModelState['status']>();

  async check(app: App, view: View): Promise<void> {
    for (const [model, own] of view.models) {
      if (this.announced.get(model) === statusOf(own.standing)) continue;
      const { status, halt } = await modelState(app, view, own);
      this.announced.set(model, status);
      app.log[LEVELS[status]]({ model, status, reason: halt?.reason }, 'model status');
    }
  }
}
