import type { Model } from '../config/types.ts';
import type { Member } from '../json/scan.ts';

type Target = Pick<Model, 'id' | 'params'>;

/** How one model's requests differ from the client's. */
interface Edit {
  /** The opening brace, `model` and the params. */
  head: Buffer;
  /** Folded keys of the client's members to leave out. */
  dropped: Set<string>;
}

/** With these a client could have an aggregator answer from a model that was never proven. */
const REROUTING = ['model', 'models', 'route', 'fallbacks', 'context_window_fallbacks', 'content_policy_fallbacks'];
const COMMA = Buffer.from(',');
const CLOSE = Buffer.from('}');

const edits = new WeakMap<Target, { whole: Edit; streamed: Edit }>();

/** Servers written in Go match keys in any letter case, and take the long s and the Kelvin sign for s and k. */
export function foldKey(key: string): string {
  return key.toLowerCase().replaceAll('ſ', 's');
}

function editOf(id: string, params: [string, unknown][]): Edit {
  const set = params.filter(([key, value]) => value !== null && foldKey(key) !== 'model');
  return {
    head: Buffer.from(JSON.stringify({ model: id, ...Object.fromEntries(set) }).slice(0, -1)),
    dropped: new Set([...REROUTING, ...params.map(([key]) => foldKey(key))]),
  };
}

function editFor(model: Target, stream: boolean): Edit {
  let both = edits.get(model);
  if (!both) {
    const params = Object.entries(model.params);
    // OpenAI rejects `stream_options` on a request that is not streamed.
    const forWhole = params.filter(([key, value]) => key !== 'stream_options' || value === null);
    both = { whole: editOf(model.id, forWhole), streamed: editOf(model.id, params) };
    edits.set(model, both);
  }
  return stream ? both.streamed : both.whole;
}

/** The model's head, then views of each unbroken run of members that stay. The members' keys are already folded. */
export function splice(bytes: Buffer, members: readonly Member[], model: Target, stream: boolean): Buffer[] {
  const { head, dropped } = editFor(model, stream);
  const pieces = [head];
  let from: number | undefined;
  let end = 0;
  for (const member of members) {
    if (!dropped.has(member.key)) {
      from ??= member.from;
      end = member.end;
    } else if (from !== undefined) {
      pieces.push(COMMA, bytes.subarray(from, end));
      from = undefined;
    }
  }
  if (from !== undefined) pieces.push(COMMA, bytes.subarray(from, end));
  pieces.push(CLOSE);
  return pieces;
}
