import { FILE } from './requests.ts';

/** The canary's replies carry the same, or live ones would look like a new model and bring a run forward. */
export const BUILD = { model: 'mock-model', fingerprint: 'fp_mock' };

const HEAD = { id: 'chatcmpl-mock', created: 1_700_000_000, model: BUILD.model, system_fingerprint: BUILD.fingerprint };
const SENTENCE = 'The "total" is summed before tax — so the café’s orders come out too low. ';

export const prose = (chars: number) => SENTENCE.repeat(Math.ceil(chars / SENTENCE.length)).slice(0, chars);

/** An answer on the `review` contract, or off it with another severity. */
export const review = (reasonChars: number, severity = 'medium') =>
  JSON.stringify({ severity, path: FILE, reason: prose(reasonChars) });

export const completion = (content: string) =>
  JSON.stringify({
    ...HEAD,
    object: 'chat.completion',
    choices: [{ index: 0, message: { role: 'assistant', content }, finish_reason: 'stop' }],
    usage: { prompt_tokens: 600, completion_tokens: 60, total_tokens: 660 },
  });

export function split(content: string, chunks: number) {
  const edge = (index: number) => Math.floor((index * content.length) / chunks);
  return Array.from({ length: chunks }, (_, index) => content.slice(edge(index), edge(index + 1)));
}

/** An event stream that gives `content` in that many chunks. */
export function events(content: string, chunks: number) {
  const event = (delta: object, finish_reason: string | null = null) =>
    `data: ${JSON.stringify({ ...HEAD, object: 'chat.completion.chunk', choices: [{ index: 0, delta, finish_reason }] })}\n\n`;
  const pieces = split(content, chunks);
  const middle = pieces.map((piece) => event({ content: piece })).join('');
  return `${event({ role: 'assistant', content: '' })}${middle}${event({}, 'stop')}data: [DONE]\n\n`;
}
