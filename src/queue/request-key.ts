import { createHash } from 'node:crypto';
import { crc32 } from 'node:zlib';
import { conversationPieces, decisiveFields, type Opening, openingOfAgent } from '../protocol/identity.ts';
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

  /** `isAgent` means that the model reads the diff with a tool, so only the ref and the checkout say which diff it is. */
  constructor(
    private readonly source: KeyedRequest,
    private readonly isAgent: boolean,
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
    if (isAgent && ref) this.roughKeys.push(`${owner} task ${crc32(ref)}`);
  }

  get exact(): string {
    this.bytesKey ??= `${this.rough} ${sha256([this.work, this.source.request.bytes])}`;
    return this.bytesKey;
  }

  /** The keys that find this request's item, the most particular first. A later turn holds what the agent read, so its task is not enough. */
  get sought(): string[] {
    const { content, task } = this.otherKeys();
    return [this.exact, content, task && this.opening.isFirstTurn ? task : undefined].filter(
      (key) => key !== undefined,
    );
  }

  /** The keys, besides `exact`, under which an item of this request is found. */
  get aliases(): string[] {
    return Object.values(this.otherKeys()).filter((key) => key !== undefined);
  }

  /** Whether the request says nothing of which diff it is about, so that no stored answer can be known to fit it. */
  get namesNoDiff(): boolean {
    return !this.source.ref && this.awaitsDiff;
  }

  /** Whether the agent has yet to read the diff. */
  get awaitsDiff(): boolean {
    return this.isAgent && this.opening.isFirstTurn;
  }

  private get opening(): Opening {
    this.decoded ??= openingOfAgent(this.source.request);
    return this.decoded;
  }

  private get work(): string {
    const { ref, checkout } = this.source;
    return this.isAgent ? JSON.stringify([ref, checkout?.tree]) : '';
  }

  private otherKeys(): NonNullable<RequestKey['others']> {
    if (this.others) return this.others;
    const { request } = this.source;
    const [, contentRough, taskRough] = this.roughKeys;
    const keyOf = (rough: string | undefined, parts: (Buffer | string)[]): string =>
      `${rough} ${sha256(delimited([request.protocol.name, this.work, ...parts]))}`;
    const fields = decisiveFields(request).map(({ from, end }) => request.bytes.subarray(from, end));
    const task = taskRough && this.opening.task;
    this.others = {
      content: this.namesNoDiff ? undefined : keyOf(contentRough, [`${fields.length}`, ...fields, ...this.pieces]),
      task: task ? keyOf(taskRough, [task]) : undefined,
    };
    return this.others;
  }
}
