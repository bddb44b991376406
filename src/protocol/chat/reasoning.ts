import { isObject } from '../../json/object.ts';

/** The fields of a message that a client sends back in its next turn, under the provider's own names. No contract judges them. */
export interface Reasoning {
  reasoning_content?: string;
  reasoning?: string;
  reasoning_details?: object[];
  thinking_blocks?: object[];
  /** Gemini's thought signature. */
  extra_content?: unknown;
}

type Block = Record<string, string | number | boolean | null>;

const TEXTS = ['reasoning_content', 'reasoning'] as const;
/** OpenRouter's list, and LiteLLM's for Anthropic's thinking. */
const LISTS = ['reasoning_details', 'thinking_blocks'] as const;
/** The fields of a block that a stream sends in pieces. */
const JOINED = new Set(['text', 'summary', 'thinking']);
/** What a block counts for against the reply limit beside its text, in bytes. */
const BLOCK_BYTES = 64;

/** A signature closes a block, and encrypted data always comes whole. */
function continues(last: Block, piece: Record<string, unknown>): boolean {
  const sameId = !piece.id || !last.id || piece.id === last.id;
  return sameId && last.type === piece.type && last.index === piece.index && !last.signature && !last.data;
}

/** Only flat values are kept, so no block is too deep to write out again. */
function addPiece(blocks: Block[], piece: Record<string, unknown>, isDelta: boolean): number {
  const last = blocks.at(-1);
  const block = isDelta && last && continues(last, piece) ? last : {};
  let bytes = block === last ? 0 : BLOCK_BYTES;
  if (block !== last) blocks.push(block);
  for (const [key, value] of Object.entries(piece)) {
    if (typeof value === 'object' && value !== null) continue;
    const held = Object.hasOwn(block, key) ? block[key] : undefined;
    if (held === undefined) bytes += key.length;
    if (held && !(JOINED.has(key) && value)) continue;
    block[key] = held ? `${held}${value}` : (value as Block[string]);
    if (typeof value === 'string') bytes += Buffer.byteLength(value);
  }
  return bytes;
}

/** Adds the reasoning of a message or delta to what has come so far, and gives its size in bytes. */
export function addReasoning(reasoning: Reasoning, message: Record<string, unknown>, isDelta: boolean): number {
  let bytes = 0;
  for (const field of TEXTS) {
    const text = message[field];
    // An empty `reasoning_content` is kept, since DeepSeek refuses a tool turn that comes back without the field.
    if (typeof text !== 'string' || (text === '' && field === 'reasoning')) continue;
    reasoning[field] = (reasoning[field] ?? '') + text;
    bytes += Buffer.byteLength(text);
  }
  for (const field of LISTS) {
    const pieces = message[field];
    if (!Array.isArray(pieces)) continue;
    for (const piece of pieces.filter(isObject)) {
      reasoning[field] ??= [];
      bytes += addPiece(reasoning[field] as Block[], piece, isDelta);
    }
  }
  return bytes;
}
