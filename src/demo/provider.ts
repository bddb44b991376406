import { readFile } from 'node:fs/promises';
import type { IncomingHttpHeaders, ServerResponse } from 'node:http';
import { type Static, Type } from '@sinclair/typebox';
import Fastify, { type FastifyError } from 'fastify';
import type { Fixture } from '../contract/types.ts';
import { isObject } from '../json/object.ts';
import type { Answer, Behaviour, Call, HttpError } from './call.ts';
import { readProbe } from './probe-answers.ts';
import { sendAnswer, sendError } from './wire.ts';

export type { Answer, Behaviour, Call } from './call.ts';

export interface SimulatedProviderOptions {
  /** A free one by default. */
  port?: number;
  /** Any other bearer token gets 401. */
  apiKey?: string;
  /** Calls past this many in any minute get 429. */
  rpm?: number;
  /** Text that marks a prompt as a fixture's, besides the shipped fixtures' diffs. */
  fixtures?: readonly string[];
  /** The clock for `rpm`, in milliseconds. */
  now?: () => number;
}

export interface SimulatedProvider {
  /** Ends in `/v1`. */
  readonly baseUrl: string;
  /** The latest calls, oldest first, refused ones included. The older half goes at 20,000 calls or 64 MB of prompts. */
  readonly calls: Call[];
  /** The most fixture and probe calls that were ever open at once. */
  readonly peakConcurrency: number;
  /** Adds a model, or changes what it does from the next call on. */
  set(model: string, behaviour: Behaviour): void;
  close(): Promise<void>;
}

const SHIPPED = new URL('../../fixtures/review.json', import.meta.url);
const MAX_CALLS = 20_000;
const MAX_BYTES = 64 * 1024 * 1024;
const MINUTE_MS = 60_000;

const Body = Type.Object({
  model: Type.String(),
  messages: Type.Array(Type.Object({ role: Type.String(), content: Type.Optional(Type.Unknown()) }), { minItems: 1 }),
  n: Type.Optional(Type.Union([Type.Integer({ minimum: 1, maximum: 128 }), Type.Null()])),
});
type Body = Static<typeof Body>;

function promptOf({ messages }: Body): string {
  const content = messages.findLast(({ role }) => role === 'user')?.content;
  if (!Array.isArray(content)) return typeof content === 'string' ? content : '';
  return content.map((part) => (isObject(part) && typeof part.text === 'string' ? part.text : '')).join('\n');
}

function createRecord(): { calls: Call[]; add(call: Call): void } {
  const calls: Call[] = [];
  let bytes = 0;
  return {
    calls,
    add(call) {
      if (calls.length >= MAX_CALLS || bytes > MAX_BYTES) {
        calls.splice(0, Math.ceil(calls.length / 2));
        bytes = calls.reduce((sum, { prompt }) => sum + prompt.length, 0);
      }
      calls.push(call);
      bytes += call.prompt.length;
    },
  };
}

/** Gives the error with which the provider turns a call away before any model sees it. */
function createDoor(options: SimulatedProviderOptions): (headers: IncomingHttpHeaders) => HttpError | undefined {
  const { apiKey, rpm, now = Date.now } = options;
  let admitted: number[] = [];
  return ({ authorization }) => {
    if (apiKey !== undefined && authorization !== `Bearer ${apiKey}`) {
      return { kind: 'error', status: 401, code: 'invalid_api_key', message: 'Incorrect API key provided.' };
    }
    if (rpm === undefined) return undefined;
    const at = now();
    admitted = admitted.filter((time) => time > at - MINUTE_MS);
    if (admitted.length < rpm) {
      admitted.push(at);
      return undefined;
    }
    const headers = { 'retry-after': String(Math.ceil(((admitted[0] ?? at) + MINUTE_MS - at) / 1000)) };
    return { kind: 'error', status: 429, code: 'rate_limit_exceeded', message: 'Rate limit reached.', headers };
  };
}

const unknownModel: Behaviour = ({ model }) => ({
  kind: 'error',
  status: 404,
  code: 'model_not_found',
  message: `The model \`${model}\` does not exist.`,
});

/** An OpenAI-compatible server on 127.0.0.1, whose models do what their behaviours say. */
export async function startSimulatedProvider(
  models: Record<string, Behaviour>,
  options: SimulatedProviderOptions = {},
): Promise<SimulatedProvider> {
  const behaviours = new Map(Object.entries(models));
  const shipped: Fixture[] = JSON.parse(await readFile(SHIPPED, 'utf8'));
  const marks = [...shipped.flatMap(({ diff }) => diff ?? []), ...(options.fixtures ?? [])];
  const record = createRecord();
  const turnAway = createDoor(options);
  const openCanaryCalls = new Set<Call>();
  let peakConcurrency = 0;

  function kindOf(prompt: string): Call['kind'] {
    if (readProbe(prompt)) return 'probe';
    return marks.some((mark) => prompt.includes(mark)) ? 'fixture' : 'live';
  }

  async function serve(body: Body, headers: IncomingHttpHeaders, response: ServerResponse): Promise<void> {
    const hangUp = new AbortController();
    const prompt = promptOf(body);
    const call: Call = { model: body.model, body, headers, kind: kindOf(prompt), prompt, signal: hangUp.signal };
    record.add(call);
    if (call.kind !== 'live') peakConcurrency = Math.max(peakConcurrency, openCanaryCalls.add(call).size);
    response.once('close', () => {
      openCanaryCalls.delete(call);
      if (!response.writableEnded) hangUp.abort();
    });
    let answer: Answer;
    try {
      answer = turnAway(headers) ?? (await (behaviours.get(call.model) ?? unknownModel)(call));
    } catch (error) {
      answer = { kind: 'error', status: 500, message: `The simulated model threw: ${String(error)}` };
    }
    // Before the answer goes out, or a serial caller's next call could seem to overlap this one.
    openCanaryCalls.delete(call);
    if (!call.signal.aborted) sendAnswer(response, answer, call);
  }

  const app = Fastify({
    bodyLimit: MAX_BYTES,
    forceCloseConnections: true,
    ajv: { customOptions: { coerceTypes: false } },
  });
  app.setErrorHandler<FastifyError>(({ statusCode = 500, message }, _request, reply) => {
    sendError(reply.hijack().raw, { kind: 'error', status: statusCode, message });
  });
  app.post<{ Body: Body }>('/v1/chat/completions', { schema: { body: Body } }, (request, reply) =>
    serve(request.body, request.headers, reply.hijack().raw),
  );
  const origin = await app.listen({ host: '127.0.0.1', port: options.port ?? 0 });

  return {
    baseUrl: `${origin}/v1`,
    calls: record.calls,
    get peakConcurrency() {
      return peakConcurrency;
    },
    set: (model, behaviour) => void behaviours.set(model, behaviour),
    close: () => app.close(),
  };
}
