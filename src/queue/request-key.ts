import { createHash } from 'node:crypto';
import { crc32 } from 'node:zlib';
import {
  conversationPieces,
  decisiveFields,
  type Opening,
  openingOfAgent,
  readsElsewhere,
} from '../protocol/identity.ts';
import type { ModelRequest } from '../protocol/types.ts';
import type { Checkout } from './checkout.ts';

/** Of each piece of a conversation, this much at its end goes into the rough key. */
const SAMPLE_BYTES = 4096;

export interface KeyedRequest {
  route: { name: string };
  client: string;
  request: ModelRequest;
  ref?: string | undefined;
  checkout?: Checkout | undefined;
  session?: string | undefined;
}

function sha256(parts: readonly (Buffer | string)[]): string {
  const hash = createHash('sha256');
  for (const part of parts) hash.update(part);
  return hash.digest('base64url');
}

/** With its length before each part, no two lists of parts give the same bytes. */
const delimited = (parts: readonly (Buffer | string)[]): (Buffer | string)[] =>
  parts.flatMap((part) => [`${Buffer.byteLength(part)} `, part]);

/**
 * The keys under which a request's item is found. Beside the route and the client, they stand for:
 * - its bytes;
 * - its content, which leaves out what a bot changes on each run;
 * - for an agent with a ref, its task. That is how a run's first turn finds what an earlier run had held at any turn.
 *
 * Each has a rough form, which is cheap and enough to tell that a request was never held, as nearly all were not.
 * Nothing is hashed or decoded until an exact form is asked for.
 */
export class RequestKey {
  readonly rough: string;
  /** `rough`, then the content's, then the task's. */
  readonly roughKeys: string[];
  private readonly pieces: Buffer[];
  private bytesKey: string | undefined = undefined;
  private others: { content: string | undefined; task: string | undefined } | undefined = undefined;
  private decoded: Opening | undefined = undefined;
  private agent: boolean | undefined = undefined;

  /** `payloadTool` is the tool that the contract takes its answer from, if any. */
  constructor(
    private readonly source: KeyedRequest,
    private readonly payloadTool?: string,
  ) {
    const { route, client, request, ref, checkout } = source;
    const owner = `${route.name} ${client}`;
    this.rough = `${owner} ${request.bytes.length} ${crc32(request.bytes)}`;
    this.pieces = conversationPieces(request, checkout?.folder);
    let length = 0;
    let sample = 0;
    for (const piece of this.pieces) {
      length += piece.length;
      sample = crc32(piece.subarray(-SAMPLE_BYTES), sample);
    }
    this.roughKeys = [this.rough, `${owner} content ${length} ${sample}`];
    if (ref && this.isAgent) this.roughKeys.push(`${owner} task ${crc32(ref)}`);
  }

  get exact(): string {
    this.bytesKey ??= `${this.rough} ${sha256([this.work, this.source.request.bytes])}`;
    return this.bytesKey;
  }

  /** The keys that find this request's item, the most particular first. A later turn holds what the agent read, so its task is not enough. */
  get sought(): string[] {
    const { content, task } = this.otherKeys();
    const keys = [this.exact, content, task && this.opening.isFirstTurn ? task : undefined];
    if (this.isAgent) keys.push(this.bytesAlone);
    return keys.filter((key) => key !== undefined);
  }

  /** The keys, besides `exact`, under which an item of this request is found. */
  get aliases(): string[] {
    return Object.values(this.otherKeys()).filter((key) => key !== undefined);
  }

  /** Whether the answer of an item that this request found is known to be about its diff. With no ref, a first turn names none. */
  fits({ sameKey }: { sameKey: string }): boolean {
    return Boolean(this.source.ref) || !this.awaitsDiff || sameKey === this.bytesAlone;
  }

  /** Whether the agent has yet to read the diff. */
  get awaitsDiff(): boolean {
    return this.isAgent && this.opening.isFirstTurn;
  }

  /** Whether the model can read a diff that the request does not hold, whatever its contract expects. */
  private get isAgent(): boolean {
    this.agent ??= readsElsewhere(this.source.request, this.payloadTool);
    return this.agent;
  }

  /** The first release stored every item under this key, whatever its request's tools. */
  private get bytesAlone(): string {
    return `${this.rough} ${sha256([this.source.request.bytes])}`;
  }

  private get opening(): Opening {
    this.decoded ??= openingOfAgent(this.source.request, this.source.checkout?.folder);
    return this.decoded;
  }

  /** What says which diff an agent is on. Even a later turn may hold no more of it than a list of files. */
  private get work(): string {
    const { ref, checkout, session } = this.source;
    return this.isAgent ? JSON.stringify([ref, checkout?.tree, ref ? undefined : session]) : '';
  }

  private otherKeys(): NonNullable<RequestKey['others']> {
    if (this.others) return this.others;
    const { request, ref, session } = this.source;
    // What is left out of the content may be all that tells two unnamed runs of an agent apart.
    const isUnnamed = this.isAgent && !ref && !session;
    const [, contentRough, taskRough] = this.roughKeys;
    const keyOf = (rough: string | undefined, parts: (Buffer | string)[]): string =>
      `${rough} ${sha256(delimited([request.protocol.name, this.work, ...parts]))}`;
    const fields = decisiveFields(request).map(({ from, end }) => request.bytes.subarray(from, end));
    const task = taskRough && this.opening.task;
    this.others = {
      content: isUnnamed ? undefined : keyOf(contentRough, [`${fields.length}`, ...fields, ...this.pieces]),
      task: task ? keyOf(taskRough, [task]) : undefined,
    };
    return this.others;
  }
}
