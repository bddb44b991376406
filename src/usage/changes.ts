import { type Static, Type } from '@sinclair/typebox';
import { Time } from '../json/shapes.ts';
import type { Delivered } from './ledger.ts';

export const Change = Type.Object({
  ref: Type.String(),
  client: Type.String(),
  deliveries: Type.Integer(),
  firstAt: Time,
});
export type Change = Static<typeof Change>;

/** Groups deliveries, given oldest first, by the work that their clients named. */
export class Changes {
  private readonly byRef = new Map<string, Change>();

  add(deliveries: readonly Delivered[]): void {
    for (const { ref, client, at } of deliveries) {
      if (ref === undefined) continue;
      const key = `${client} ${ref}`;
      const change = this.byRef.get(key) ?? { ref, client, deliveries: 0, firstAt: at };
      change.deliveries++;
      this.byRef.set(key, change);
    }
  }

  list(): Change[] {
    return [...this.byRef.values()];
  }
}
