/** A reply up to this size is never refused for lack of room, so ordinary ones go on beside a flood. */
const ALWAYS_FITS = 64 * 1024;

/** The memory that all the replies being read share. `limits.replyBytes` bounds each, and this their sum. */
export class ByteBudget {
  private used = 0;

  constructor(private readonly size: number) {}

  /** Changes one reply's share from `was` bytes to `is`, and says whether that reply may go on. */
  resize(was: number, is: number): boolean {
    this.used += is - was;
    return is <= ALWAYS_FITS || this.used <= this.size;
  }
}
