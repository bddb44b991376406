import { causeOf } from './describe.ts';
import { type Dial, SILENCE_MS } from './dial.ts';
import { requireCommands } from './needs.ts';
import type { Connection } from './scripts.ts';

/** Redis says nothing while it takes in a large write. The reader's shorter limit still finds a dead link. */
const WRITE_SILENCE_MS = 5000;
const REPLICA_WAIT_MS = 250;
/** A replica reports to its primary every second. One that has been silent for five may have been promoted. */
const LIVE_REPLICA = /^slave\d+:.*\blag=[0-4]\b/m;

const peer = ({ stream }: Connection): string => `${stream.remoteAddress} ${stream.remotePort}`;

/**
 * Two connections to the primary, so that large writes and WAIT do not delay reads. They stand and fall together:
 * after a failover, a read from the old node would miss a write to the new one.
 */
export class Primary {
  private hasReplica = false;
  private followed = false;
  private currentWait: Promise<unknown> = Promise.resolve();
  private nextWait: Promise<unknown> | undefined;

  private constructor(
    readonly reader: Connection,
    readonly writer: Connection,
    /** The server's run id, which a restart changes. */
    readonly incarnation: string,
  ) {}

  static async reach(dial: Dial, key: string, first: boolean): Promise<Primary> {
    const reader = await dial(SILENCE_MS);
    let writer: Connection | undefined;
    try {
      if (first) await requireCommands(reader, key);
      writer = await dial(WRITE_SILENCE_MS);
      const primary = new Primary(reader, writer, await identity(reader));
      // In a Cluster, the read fails unless this node serves our keys.
      await Promise.all([reader.get(key), primary.inspect()]);
      if (peer(reader) !== peer(writer) && primary.incarnation !== (await identity(writer))) {
        throw new Error('its address leads to more than one server');
      }
      return primary;
    } catch (error) {
      reader.disconnect();
      writer?.disconnect();
      throw error;
    }
  }

  /**
   * Rejects unless the node is a primary. A primary that has been replaced behind a partition is not told,
   * and shows it only by losing its replicas. So that rejects too, and the next dial asks afresh who the primary is.
   */
  async inspect(): Promise<void> {
    const replication = await this.reader.info('replication');
    if (/^role:(slave|replica)/m.test(replication)) throw new Error('the node is a replica, whose data may be stale');
    this.hasReplica = /^connected_slaves:[1-9]/m.test(replication);
    const followed = LIVE_REPLICA.test(replication);
    if (this.followed && !followed) throw new Error('the node has lost its last replica, which may have replaced it');
    this.followed = followed;
  }

  /** WAIT blocks its connection, so commits share the next one: a stalled replica costs each two waits at most. */
  async replicated(): Promise<void> {
    if (!this.hasReplica) return;
    this.nextWait ??= this.currentWait.then(() => {
      const wait = this.writer.wait(1, REPLICA_WAIT_MS);
      this.nextWait = undefined;
      this.currentWait = wait.catch(() => undefined);
      return wait;
    });
    await this.nextWait;
  }

  onBreak(listener: (cause: string) => void): void {
    for (const connection of [this.reader, this.writer]) {
      connection.on('error', (error: unknown) => listener(causeOf(error)));
      connection.on('end', () => listener('the connection was closed'));
      if (connection.status !== 'ready') listener('the connection was closed');
    }
  }

  /** Lets the commands under way finish first. */
  async finish(): Promise<void> {
    await Promise.all([this.reader.ping(), this.writer.ping()]).catch(() => undefined);
    this.disconnect();
  }

  disconnect(): void {
    this.reader.disconnect();
    this.writer.disconnect();
  }
}

async function identity(connection: Connection): Promise<string> {
  return /^run_id:(\w+)/m.exec(await connection.info('server'))?.[1] ?? '';
}
