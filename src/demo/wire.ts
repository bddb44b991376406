import { randomUUID } from 'node:crypto';
import { type ServerResponse, STATUS_CODES } from 'node:http';
import { isObject } from '../json/object.ts';
import type { Answer, Call, HttpError, Reply } from './call.ts';

const CHARS_PER_TOKEN = 4;
const JSON_HEADERS = { 'content-type': 'application/json' };
/** Up to 24 whole characters, so that no chunk ends inside a surrogate pair. */
const PIECE = /.{1,24}/gsu;

const tokens = (value: unknown): number => Math.ceil(JSON.stringify(value).length / CHARS_PER_TOKEN);
const pieces = (text: string): string[] => text.match(PIECE) ?? [];

interface Message {
  whole: object;
  deltas(): object[];
}

function messageOf(reply: Reply, index: number): Message {
  const role = 'assistant';
  switch (reply.kind) {
    case 'text': {
      const content = typeof reply.text === 'string' ? reply.text : (reply.text[index] ?? '');
      return {
        whole: { role, content, refusal: null },
        deltas: () => [{ role, content: '' }, ...pieces(content).map((piece) => ({ content: piece }))],
      };
    }
    case 'refusal': {
      const whole = { role, content: null, refusal: reply.text };
      return { whole, deltas: () => [whole] };
    }
    case 'tool_call': {
      const { name } = reply;
      const head = { id: `call_${randomUUID()}`, type: 'function' };
      return {
        whole: { role, content: null, tool_calls: [{ ...head, function: { name, arguments: reply.arguments } }] },
        deltas: () => [
          { role, content: null, tool_calls: [{ index: 0, ...head, function: { name, arguments: '' } }] },
          ...pieces(reply.arguments).map((piece) => ({ tool_calls: [{ index: 0, function: { arguments: piece } }] })),
        ],
      };
    }
  }
}

/** The body of a 200, in the parts in which it is written. */
function render(reply: Reply, { model, body }: Call): string[] {
  const n = reply.kind === 'text' && Array.isArray(reply.text) ? reply.text.length : Number(body.n ?? 1);
  const messages = Array.from({ length: n }, (_, index) => messageOf(reply, index));
  const finish_reason = reply.finish ?? (reply.kind === 'tool_call' ? 'tool_calls' : 'stop');
  const prompt_tokens = reply.promptTokens ?? tokens(body.messages);
  const completion_tokens = tokens(messages);
  const usage = { prompt_tokens, completion_tokens, total_tokens: prompt_tokens + completion_tokens };
  const head = {
    id: `chatcmpl-${randomUUID()}`,
    object: body.stream === true ? 'chat.completion.chunk' : 'chat.completion',
    created: Math.floor(Date.now() / 1000),
    model: reply.model ?? model,
    system_fingerprint: reply.fingerprint ?? 'fp_simulated',
  };
  if (body.stream !== true) {
    const choices = messages.map(({ whole }, index) => ({ index, message: whole, logprobs: null, finish_reason }));
    return [JSON.stringify({ ...head, choices, usage })];
  }
  const chunks: object[] = messages.flatMap((message, index) => [
    ...message.deltas().map((delta) => ({ ...head, choices: [{ index, delta, finish_reason: null }] })),
    { ...head, choices: [{ index, delta: {}, finish_reason }] },
  ]);
  if (isObject(body.stream_options) && body.stream_options.include_usage) chunks.push({ ...head, choices: [], usage });
  return [...chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`), 'data: [DONE]\n\n'];
}

function sendReply(response: ServerResponse, reply: Reply, call: Call): void {
  const parts = render(reply, call);
  response.writeHead(200, call.body.stream === true ? { 'content-type': 'text/event-stream' } : JSON_HEADERS);
  if (reply.cut) {
    const whole = parts.join('');
    response.write(whole.slice(0, whole.length / 2), () => response.destroy());
    return;
  }
  const last = parts.pop();
  for (const part of parts) response.write(part);
  response.end(last);
}

export function sendError(response: ServerResponse, { status, message, code, param, headers }: HttpError): void {
  const error = {
    message: message ?? `${STATUS_CODES[status] ?? 'Error'} (simulated)`,
    type: status >= 500 ? 'server_error' : 'invalid_request_error',
    param: param ?? null,
    code: code ?? null,
  };
  response.writeHead(status, { ...JSON_HEADERS, ...headers }).end(JSON.stringify({ error }));
}

/** Puts a behaviour's answer on the wire as OpenAI would. */
export function sendAnswer(response: ServerResponse, answer: Answer, call: Call): void {
  if (typeof answer === 'string') sendReply(response, { kind: 'text', text: answer }, call);
  else if (answer.kind === 'error') sendError(response, answer);
  else if (answer.kind === 'raw') response.writeHead(answer.status, answer.headers ?? JSON_HEADERS).end(answer.body);
  else if (answer.kind === 'reset') response.destroy();
  else sendReply(response, answer, call);
}
