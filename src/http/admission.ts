import type { IncomingMessage } from 'node:http';
import type { Limits } from '../config/types.ts';
import { ApiError } from './errors.ts';

/** One admitted request's share of the limits. */
export interface Permit {
  bytes: number;
  /** The connection and the gateway each hold it, and either may let go first. */
  holders: number;
}

const MINUTE_MS = 60_000;
const RETRY_MS = 1000;
/** A chunk costs some 100 bytes besides its own, so a body sent a byte at a time is joined up as it comes. */
const LOOSE_CHUNKS = 1024;

const tooLarge = ({ requestBytes }: Limits): ApiError =>
  new ApiError(413, 'request_too_large', `The request is larger than ${requestBytes} bytes (limits.requestBytes).`);
const overloaded = (what: string): ApiError =>
  new ApiError(503, 'overloaded', `The gateway has as many ${what} as it may. Try again shortly.`, {
    retryAfterMs: RETRY_MS,
  });

/** Keeps clients' requests within the stated limits, and refuses the rest before their bodies are read. */
export class Admission {
  requests = 0;
  private bytes = 0;
  private readonly buckets = new Map<string, { tokens: number; at: number }>();

  admit(client: string, declaredBytes: number, limits: Limits, now: number): Permit {
    const refusal = this.refusalOf(0, declaredBytes, limits);
    if (refusal) throw refusal;
    if (this.requests >= limits.requestsInFlight) throw overloaded('requests in flight (limits.requestsInFlight)');
    this.spend(client, limits.requestsPerMinute, now);
    this.requests++;
    return { bytes: 0, holders: 1 };
  }

  /** Bytes count as they arrive, so a client that declares much and sends little takes little. */
  readBody(
    stream: IncomingMessage,
    permit: Permit,
    limits: Limits,
    done: (error: Error | null, body?: Buffer) => void,
  ): void {
    const joined: Buffer[] = [];
    const loose: Buffer[] = [];
    const finish = (error: Error | null): void => {
      // The listeners would keep the chunks in memory until the request is answered.
      stream.off('data', onData).off('end', onEnd);
      const chunks = joined.concat(loose);
      if (error) done(error);
      else done(null, chunks.length === 1 ? chunks[0] : Buffer.concat(chunks));
    };
    const onEnd = (): void => finish(null);
    const onData = (chunk: Buffer): void => {
      const refusal = this.refusalOf(permit.bytes, chunk.length, limits);
      if (refusal) finish(refusal);
      // A permit that nobody holds is that of a client who has gone.
      if (refusal || permit.holders === 0) return;
      permit.bytes += chunk.length;
      this.bytes += chunk.length;
      loose.push(chunk);
      if (loose.length === LOOSE_CHUNKS) joined.push(Buffer.concat(loose.splice(0)));
    };
    stream.on('data', onData).on('end', onEnd);
  }

  hold(permit: Permit): void {
    if (permit.holders++ > 0) return;
    this.requests++;
    this.bytes += permit.bytes;
  }

  release(permit: Permit): void {
    if (--permit.holders > 0) return;
    this.requests--;
    this.bytes -= permit.bytes;
  }

  /** Why a request that has `bytes` may not have `more`. */
  private refusalOf(bytes: number, more: number, limits: Limits): ApiError | undefined {
    if (bytes + more > limits.requestBytes) return tooLarge(limits);
    if (this.bytes + more > limits.bytesInFlight) return overloaded('bytes in flight (limits.bytesInFlight)');
    return undefined;
  }

  /** A token bucket that holds one minute's worth. */
  private spend(client: string, perMinute: number, now: number): void {
    let bucket = this.buckets.get(client);
    if (!bucket) {
      bucket = { tokens: perMinute, at: now };
      this.buckets.set(client, bucket);
    }
    bucket.tokens = Math.min(perMinute, bucket.tokens + (Math.max(now - bucket.at, 0) * perMinute) / MINUTE_MS);
    bucket.at = now;
    if (bucket.tokens < 1) {
      const retryAfterMs = ((1 - bucket.tokens) * MINUTE_MS) / perMinute;
      throw new ApiError(
        429,
        'rate_limit_exceeded',
        `This client may send ${perMinute} requests a minute (limits.requestsPerMinute).`,
        { retryAfterMs },
      );
    }
    bucket.tokens--;
  }
}
