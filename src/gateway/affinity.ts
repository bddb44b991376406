import { hash } from 'node:crypto';
import type { Upstream } from '../models/upstreams.ts';
import { cacheKeyOf, continuesUnseen, lastTurnOf, marksOf } from '../protocol/conversation.ts';
import type { Completion } from '../protocol/types.ts';
import type { Pin, Pins } from './pins.ts';
import type { RequestContext } from './types.ts';

export interface Conversation {
  pin: Pin | undefined;
  /** Its history came from the pinned model. Otherwise that model is only preferred, for its prompt cache. */
  bound: boolean;
  /** The key of the client's name for it, and what that is pinned to. */
  named?: { key: string; pin: Pin | undefined } | undefined;
  /** A model's turn is in its history. */
  continued: boolean;
  /** The payload's tool, if an earlier turn of this task called it. */
  called?: string | undefined;
}

const NEW: Conversation = { pin: undefined, bound: false, continued: false };
/**
 * A plain first reply is nearly always the only one, and a batch job makes thousands a second. So a replica pins only this
 * many in a second for a client that has never continued one. Marking a reply reads its request again, so bytes count too.
 */
const OPENINGS_PER_SECOND = 100;
const OPENING_BYTES_PER_SECOND = 4 * 1024 * 1024;

const keyOf = ({ client }: RequestContext, mark: string): string =>
  hash('sha256', `${client} ${mark}`, 'base64url').slice(0, 22);

/** Keeps each conversation on the model that wrote its last turn. */
export class Affinity {
  private readonly continuing = new Set<string>();
  private readonly openings = new Map<string, { second: number; count: number; bytes: number }>();

  constructor(private readonly deps: { pins: Pins; now(): number }) {}

  async load(context: RequestContext): Promise<Conversation> {
    const { request, session } = context;
    const last = lastTurnOf(request);
    const name = session ?? cacheKeyOf(request);
    if (!last && name === undefined) return NEW;
    const { pins } = this.deps;
    const key = name && keyOf(context, `session ${name}`);
    const findAny = async (marks: string[] = []): Promise<Pin | undefined> =>
      (await Promise.all(marks.map((mark) => pins.find(keyOf(context, mark))))).find(Boolean);
    const [byName, latest] = await Promise.all([key ? pins.find(key) : undefined, findAny(last?.marks)]);
    // An earlier turn may be from before a move, which the name has followed.
    const marked = latest ?? (last && !(session && byName) ? await findAny(last.otherMarks()) : undefined);
    if (marked) this.continuing.add(context.client);
    return {
      pin: marked ?? (last || session ? byName : undefined),
      bound: Boolean(marked ?? (last && (session || last.certain) && byName)),
      named: key ? { key, pin: byName } : undefined,
      continued: Boolean(marked ?? last?.certain),
      called: latest?.called && continuesUnseen(request) ? latest.called : undefined,
    };
  }

  /** Where a next turn is likely, this resolves only once every replica can find the pin. */
  async record(
    context: RequestContext,
    conversation: Conversation,
    upstream: Upstream,
    completion: Completion,
  ): Promise<void> {
    const { request, session, client } = context;
    const { named, continued } = conversation;
    const likely = continued || session !== undefined || request.offersTools();
    if (!likely && !this.continuing.has(client) && !this.hasRoom(context)) return;
    const tool = context.route.contract?.tool;
    const calls = tool !== undefined && completion.choices[0]?.toolCalls.some((call) => call.function.name === tool);
    const pin = { model: upstream.model.name, endpoint: upstream.endpoint, called: calls ? tool : conversation.called };
    const keys = marksOf(request, completion).map((mark) => keyOf(context, mark));
    if (named && named.pin?.model !== pin.model) keys.push(named.key);
    const saved = this.deps.pins.save(keys, pin, likely ? 'conversation' : 'opening');
    if (likely) await saved;
  }

  private hasRoom({ client, request }: RequestContext): boolean {
    const second = Math.floor(this.deps.now() / 1000);
    let seen = this.openings.get(client);
    if (seen?.second !== second) {
      seen = { second, count: 0, bytes: 0 };
      this.openings.set(client, seen);
    }
    if (seen.count >= OPENINGS_PER_SECOND || seen.bytes >= OPENING_BYTES_PER_SECOND) return false;
    seen.count++;
    seen.bytes += request.bytes.length;
    return true;
  }
}
