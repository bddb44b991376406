import type { Member } from '../json/scan.ts';
import { foldKey, REROUTING_FIELDS } from './request-fields.ts';
import type { Target } from './types.ts';

/** How one model's requests differ from the client's. */
interface BodyPatch {
  /** The opening brace, `model`, the params and a comma. */
  head: Buffer;
  /** Folded keys of the client's members to leave out. */
  dropped: Set<string>;
}

const CLOSE = Buffer.from('}');

const edits = new WeakMap<Target, { whole: BodyPatch; streamed: BodyPatch }>();

function editOf(id: string, params: [string, unknown][]): BodyPatch {
  const set = params.filter(([, value]) => value !== null);
  return {
    head: Buffer.from(JSON.stringify({ model: id, ...Object.fromEntries(set) }).replace(/}$/, ',')),
    dropped: new Set(['model', ...REROUTING_FIELDS, ...params.map(([key]) => foldKey(key))]),
  };
}

function editFor(model: Target, stream: boolean): BodyPatch {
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

/**
 * The model's head, then views of each unbroken run of members that stay, each with the comma or brace that follows it.
 * The members' keys are already folded, and the conversation always stays.
 */
export function splice(bytes: Buffer, members: readonly Member[], model: Target, stream: boolean): Buffer[] {
  const { head, dropped } = editFor(model, stream);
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
