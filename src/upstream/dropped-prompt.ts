import type { ModelRequest } from '../protocol/types.ts';

/** No context window is smaller. A lower count is a placeholder, or only the part of the prompt that was not cached. */
const SMALLEST_WINDOW = 1000;
/** Assumed of a model until its traffic shows otherwise. */
const USUAL_TOKENS_PER_BYTE = 0.25;
/** How many of a model's latest requests its rate is the median of. */
const SAMPLES = 31;
/** A shorter prompt's count is mostly the chat template's. */
const FEWEST_SAMPLE_TOKENS = 100;
/** A request with more bytes to a token is mostly images or files, and says nothing of the tokenizer. */
const MOST_SAMPLE_BYTES_PER_TOKEN = 16;
/** A count is suspect when the request's size predicts this many times as much. */
const SHORTFALL = 1.5;
/**
 * Words, numbers, line breaks and runs of punctuation. Tokenizers split text at about these places before they merge
 * anything, so a text has at least as many tokens, however well it compresses.
 */
const PIECE =
  /[\u3040-\u9fff\uac00-\ud7af]{1,3}|\d{1,3}|[^\s\w]?[A-Za-z_\u00c0-\u1fff'’]{1,20}|[^\s\w\u00c0-\u1fff\u3040-\u9fff\uac00-\ud7af]{1,256}\n*|\n\s*/g;

/** Windows are powers of two, or other round numbers. A server cuts a prompt to about its window, or to half of it. */
function nearWindow(tokens: number): boolean {
  if (tokens < SMALLEST_WINDOW) return false;
  const power = 2 ** Math.round(Math.log2(tokens));
  const off = (step: number): number => Math.abs(tokens - Math.round(tokens / step) * step);
  return Math.abs(tokens - power) <= power / 32 || off(512) <= 8 || off(500) <= 8;
}

function hasMorePieces(text: string, than: number): boolean {
  let pieces = 0;
  for (const _piece of text.matchAll(PIECE)) if (++pieces > than) return true;
  return false;
}

/** One model's tokens per byte of request, which shows when its server cuts a prompt to fit and answers anyway, as Ollama does. */
export class TokenRate {
  private readonly samples: number[] = [];

  /** A count that may be of a cut prompt is left out, so that a run of those never becomes the model's normal. */
  learn(request: ModelRequest, tokens: number): void {
    const bytes = request.bytes.length;
    if (tokens < FEWEST_SAMPLE_TOKENS || bytes > tokens * MOST_SAMPLE_BYTES_PER_TOKEN || nearWindow(tokens)) return;
    if (this.samples.push(tokens / bytes) > SAMPLES) this.samples.shift();
  }

  /** Whether the model read only part of the prompt. The messages are decoded only once the request's size suggests so. */
  showsCut(request: ModelRequest, tokens: number): boolean {
    if (!nearWindow(tokens)) return false;
    const rate = this.samples.toSorted((a, b) => a - b)[(this.samples.length - 1) >> 1] ?? USUAL_TOKENS_PER_BYTE;
    return request.bytes.length * rate > tokens * SHORTFALL && hasMorePieces(request.text(), tokens);
  }
}
