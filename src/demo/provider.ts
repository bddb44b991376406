import { readFile } from 'node:fs/promises';
import type { IncomingHttpHeaders, ServerResponse } from 'node:http';
import Fastify from 'fastify';
import type { Fixture } from '../contract/types.ts';
import { PROTOCOLS } from '../protocol/index.ts';
import { transcriptOf } from '../protocol/transcript.ts';
import type { Body, ModelRequest } from '../protocol/types.ts';
import type { Answer, Behaviour, Call, HttpError } from './call.ts';
import { readProbe } from './probe-answers.ts';
import { sendAnswer, sendError } from './wire.ts';

export type { Answer, Behaviour, Call } from './call.ts';

export interface SimulatedProviderOptions {
  /** A free one by default. */
  port?: number;
  /** Any other key gets 401. */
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
const MAX_DEPTH = 1000;

const promptOf = (body: Body): string => transcriptOf(body).turns.findLast(({ role }) => role === 'user')?.text ?? '';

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
  return ({ authorization, 'x-api-key': key }) => {
    if (apiKey !== undefined && key !== apiKey && authorization !== `Bearer ${apiKey}`) {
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

/** A server on 127.0.0.1 that speaks every API, and whose models do what their behaviours say. */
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

  async function serve(request: ModelRequest, headers: IncomingHttpHeaders, response: ServerResponse): Promise<void> {
    const hangUp = new AbortController();
    const body: Body = JSON.parse(request.bytes.toString());
    const prompt = promptOf(body);
    const call: Call = {
      api: request.protocol.name,
      model: request.model ?? '',
      body,
      headers,
      kind: kindOf(prompt),
      prompt,
      signal: hangUp.signal,
    };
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
    if (!call.signal.aborted) sendAnswer(response, answer, request);
  }

  const app = Fastify({ bodyLimit: MAX_BYTES, forceCloseConnections: true });
  app.addContentTypeParser('application/json', { parseAs: 'buffer' }, (_request, bytes, done) => done(null, bytes));
  for (const protocol of PROTOCOLS) {
    app.post<{ Body: Buffer }>(`/v1${protocol.path}`, async ({ body, headers }, reply) => {
      const parsed = protocol.parse(body, MAX_DEPTH);
      const response = reply.hijack().raw;
      if (parsed.kind === 'request') await serve(parsed.request, headers, response);
      else sendError(response, { ...parsed, kind: 'error', status: 400 }, protocol);
    });
  }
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
