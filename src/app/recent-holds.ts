const WINDOW = 20;
/** Fewer requests than this say nothing. */
const ENOUGH = 4;
const STALE_MS = 900_000;

/** Whether most of this process's latest requests were held. */
export class RecentHolds {
  private readonly held: boolean[] = [];
  private next = 0;
  private lastHoldAt = 0;

  delivered(): void {
    this.note(false);
  }

  wasHeld(now: number): void {
    this.note(true);
    this.lastHoldAt = now;
  }

  mostly(now: number): boolean {
    const { held } = this;
    return now - this.lastHoldAt < STALE_MS && held.length >= ENOUGH && held.filter(Boolean).length > held.length / 2;
  }

  private note(held: boolean): void {
    this.held[this.next] = held;
    this.next = (this.next + 1) % WINDOW;
  }
}
