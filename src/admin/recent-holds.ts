const WINDOW = 20;
/** Fewer requests than this say nothing. */
const ENOUGH = 4;
const STALE_MS = 900_000;
const REFUSAL_SHOWN_MS = 60_000;

/** How this process's latest holds went, and whether they are most of its requests. */
export class RecentHolds {
  private readonly held: boolean[] = [];
  private lastHoldAt = 0;
  private refusedAt = Number.NEGATIVE_INFINITY;

  delivered(): void {
    this.note(false);
  }

  wasHeld(now: number): void {
    this.note(true);
    this.lastHoldAt = now;
    this.refusedAt = Number.NEGATIVE_INFINITY;
  }

  holdRefused(now: number): void {
    this.refusedAt = now;
  }

  /** A store that still answers reads, as on a full disk, shows its trouble in no other way. */
  beingRefused(now: number): boolean {
    return now - this.refusedAt < REFUSAL_SHOWN_MS;
  }

  mostly(now: number): boolean {
    const { held } = this;
    return now - this.lastHoldAt < STALE_MS && held.length >= ENOUGH && held.filter(Boolean).length > held.length / 2;
  }

  private note(held: boolean): void {
    if (this.held.push(held) > WINDOW) this.held.shift();
  }
}
