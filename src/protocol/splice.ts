import type { Member } from '../json/scan.ts';
import { foldKey, REROUTING_FIELDS } from './request-fields.ts';
import type { Target } from './types.ts';

/** How one model's requests differ from the client's. */
interface Patch {
  /** The opening brace, `model`, the params and a comma. */
  head: Buffer;
  /** Folded keys of the client's members to leave out. */
  dropped: Set<string>;
}

const CLOSE = Buffer.from('}');
const patches = { whole: new WeakMap<Target, Patch>(), streamed: new WeakMap<Target, Patch>() };

function patchFor(model: Target, stream: boolean): Patch {
  const known = stream ? patches.streamed : patches.whole;
  let patch = known.get(model);
  if (!patch) {
    // OpenAI rejects `stream_options` on a request that is not streamed.
    const params = Object.entries(model.params).filter(([key, value]) => stream || key !== 'stream_options' || !value);
    const set = { model: model.id, ...Object.fromEntries(params.filter(([, value]) => value !== null)) };
    const dropped = new Set(['model', ...REROUTING_FIELDS, ...params.map(([key]) => foldKey(key))]);
    patch = { head: Buffer.from(`${JSON.stringify(set).slice(0, -1)},`), dropped };
    known.set(model, patch);
  }
  return patch;
}

/**
 * The model's id and params, then views of each unbroken run of members that stay, each with the comma or brace that follows it.
 * The members' keys are already folded, and the conversation always stays.
 */
export function splice(bytes: Buffer, members: readonly Member[], model: Target, stream: boolean): Buffer[] {
  const { head, dropped } = patchFor(model, stream);
  const pieces = [head];
  const staying = members.findLastIndex(({ key }) => !dropped.has(key)) + 1;
  let from: number | undefined;
  for (let index = 0; index < staying; index++) {
    const member = members[index] as Member;
    if (!dropped.has(member.key)) from ??= member.from;
    else if (from !== undefined) {
      pieces.push(bytes.subarray(from, member.from));
      from = undefined;
    }
  }
  if (staying === members.length) pieces.push(bytes.subarray(from));
  else pieces.push(bytes.subarray(from, members[staying - 1]?.end), CLOSE);
  return pieces;
}
