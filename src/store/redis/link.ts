import type { Log } from '../../telemetry/log.ts';
import { StoreFull, StoreUnavailable } from '../store.ts';
import { causeOf } from './describe.ts';
import { type Dial, SILENCE_MS } from './dial.ts';
import { Primary } from './primary.ts';

const REDIAL_MS = 100;
const HEARTBEAT_MS = 500;
/** Replies that mean that this node is no longer the one to talk to. */
const DEPOSED = /^(READONLY|MOVED|MASTERDOWN|CLUSTERDOWN|UNBLOCKED)\b/;

/** Keeps a connection to whichever node is the primary. While there is none, every use fails at once. */
export class Link {
  /** That of the latest primary. */
  incarnation = '';
  private primary: Primary | undefined;
  private cause = 'not connected';
  private timer: NodeJS.Timeout | undefined;
  private closed = false;

  constructor(
    private readonly description: string,
    private readonly dial: Dial,
    private readonly key: string,
    private readonly log: Log,
  ) {}

  async open(): Promise<void> {
    if (!(await this.connect({ first: true }))) throw this.unavailable(this.cause);
  }

  async use<T>(work: (primary: Primary) => Promise<T>): Promise<T> {
    const { primary } = this;
    if (!primary) throw this.unavailable(this.cause);
    try {
      return await work(primary);
    } catch (error) {
      const cause = causeOf(error);
      if (DEPOSED.test(cause)) this.drop(primary, cause);
      throw this.unavailable(primary === this.primary ? cause : this.cause);
    }
  }

  async close(): Promise<void> {
    const { primary } = this;
    this.closed = true;
    this.primary = undefined;
    this.cause = 'it has been closed';
    clearTimeout(this.timer);
    await primary?.finish();
  }

  private unavailable(cause: string): StoreUnavailable {
    const Failure = /\bOOM\b/.test(cause) ? StoreFull : StoreUnavailable;
    return new Failure(`${this.description} is unavailable: ${cause}.`);
  }

  private async connect({ first = false } = {}): Promise<boolean> {
    try {
      const primary = await Primary.reach(this.dial, this.key, first);
      if (this.closed) {
        primary.disconnect();
        return false;
      }
      this.primary = primary;
      this.incarnation = primary.incarnation;
      primary.onBreak((cause) => this.drop(primary, cause));
      this.watch(primary);
      return true;
    } catch (error) {
      if (!this.closed) this.cause = causeOf(error);
      return false;
    }
  }

  /** Finds a dead link, or a primary that was made a replica, even while nothing is being written. */
  private watch(primary: Primary): void {
    if (primary !== this.primary) return;
    this.timer = setTimeout(() => {
      primary.inspect().then(
        () => this.watch(primary),
        (error: unknown) => this.drop(primary, causeOf(error)),
      );
    }, HEARTBEAT_MS);
  }

  private drop(primary: Primary, cause: string): void {
    if (primary !== this.primary) return;
    this.primary = undefined;
    this.cause = cause.startsWith('Socket timeout') ? `no answer for ${SILENCE_MS / 1000} s or more` : cause;
    clearTimeout(this.timer);
    primary.disconnect();
    this.log.error({ store: this.description, cause: this.cause }, 'Lost the connection to Redis');
    void this.redial();
  }

  private async redial(): Promise<void> {
    if (await this.connect()) this.log.info({ store: this.description }, 'Connected to Redis again');
    else if (!this.closed) this.timer = setTimeout(() => this.redial(), REDIAL_MS);
  }
}
