import { randomUUID } from 'node:crypto';
import { type ServerResponse, STATUS_CODES } from 'node:http';
import type { Choice } from '../contract/types.ts';
import type { Completion, ModelRequest, Protocol, Usage } from '../protocol/types.ts';
import type { Answer, HttpError, Reply } from './call.ts';

const CHARS_PER_TOKEN = 4;
/** What a chat template adds to a prompt. */
const TEMPLATE_TOKENS = 8;
const JSON_HEADERS = { 'content-type': 'application/json' };

const tokens = (text: string): number => Math.ceil(text.length / CHARS_PER_TOKEN);

function choiceOf(reply: Reply, index: number): Choice {
  const blank = { content: null, toolCalls: [], refusal: null, finish: reply.finish ?? 'stop' };
  switch (reply.kind) {
    case 'text':
      return { ...blank, content: typeof reply.text === 'string' ? reply.text : (reply.text[index] ?? '') };
    case 'refusal':
      return { ...blank, refusal: reply.text };
    case 'tool_call': {
      const called = { name: reply.name, arguments: reply.arguments };
      return {
        ...blank,
        content: reply.text ?? null,
        toolCalls: [{ id: `call_${randomUUID()}`, type: 'function', function: called }],
        finish: reply.finish ?? 'tool_calls',
      };
    }
  }
}

function usageOf({ name }: Protocol, input: number, output: number): Usage {
  if (name !== 'chat') return { input_tokens: input, output_tokens: output };
  return { prompt_tokens: input, completion_tokens: output, total_tokens: input + output };
}

function completionOf(reply: Reply, request: ModelRequest): Completion {
  const { protocol } = request;
  const n = reply.kind === 'text' && Array.isArray(reply.text) ? reply.text.length : request.n;
  const choices = Array.from({ length: n }, (_, index) => choiceOf(reply, index));
  const input = reply.promptTokens ?? TEMPLATE_TOKENS + tokens(request.text());
  return {
    id: protocol.idPrefix + randomUUID(),
    created: Math.floor(Date.now() / 1000),
    model: reply.model ?? request.model ?? '',
    fingerprint: reply.fingerprint ?? 'fp_simulated',
    choices,
    usage: usageOf(protocol, input, tokens(JSON.stringify(choices))),
  };
}

function sendReply(response: ServerResponse, reply: Reply, request: ModelRequest): void {
  const { protocol, stream } = request;
  const completion = completionOf(reply, request);
  const body = stream
    ? protocol.renderEvents(completion, request) + protocol.streamEnd
    : protocol.render(completion, request);
  response.writeHead(200, stream ? { 'content-type': 'text/event-stream' } : JSON_HEADERS);
  if (reply.cut) response.write(body.slice(0, body.length / 2), () => response.destroy());
  else response.end(body);
}

export function sendError(response: ServerResponse, error: HttpError, protocol: Protocol): void {
  const { status, code = '', message = `${STATUS_CODES[status] ?? 'Error'} (simulated)`, param, headers } = error;
  response
    .writeHead(status, { ...JSON_HEADERS, ...headers })
    .end(protocol.renderError({ status, code, message, param }));
}

/** Puts a behaviour's answer on the wire, in the request's API. */
export function sendAnswer(response: ServerResponse, answer: Answer, request: ModelRequest): void {
  if (typeof answer === 'string') sendReply(response, { kind: 'text', text: answer }, request);
  else if (answer.kind === 'error') sendError(response, answer, request.protocol);
  else if (answer.kind === 'raw') response.writeHead(answer.status, answer.headers ?? JSON_HEADERS).end(answer.body);
  else if (answer.kind === 'reset') response.destroy();
  else sendReply(response, answer, request);
}
