import type { ServerResponse } from 'node:http';
import { afterAll, beforeAll } from 'vitest';
import type { Model, Provider } from '../../src/config/types.ts';
import { chat as chatApi } from '../../src/protocol/chat/index.ts';
import { renderFrames, STREAM_END } from '../../src/protocol/chat/render.ts';
import { requestOf } from '../../src/protocol/request.ts';
import { createCaller } from '../../src/upstream/call.ts';
import { createDispatcher } from '../../src/upstream/dispatcher.ts';
import type { Call, CallSettings, Outcome } from '../../src/upstream/types.ts';
import { type Play, type Script, startUpstream, type Upstream } from '../support/upstream.ts';

export const KEY = 'sk-test-0123456789';
export const DONE = 'data: [DONE]\n\n';
export const SETTINGS: CallSettings = {
  timeouts: { attempt: 60_000, firstToken: 60_000, stall: 60_000 },
  limits: { replyBytes: 1 << 20, bytesInFlight: 1 << 28 },
};

export const frame = (data: unknown) => `data: ${JSON.stringify(data)}\n\n`;
export const delta = (fields: object, finish: string | null = null, index = 0) =>
  frame({ id: 'c', created: 1, model: 'm', choices: [{ index, delta: fields, finish_reason: finish }] });
export const whole = (message: object, rest: object = {}): Play => ({
  body: { id: 'c', created: 1, model: 'm', choices: [{ message, finish_reason: 'stop' }], ...rest },
});
export const chat = (fields: object = {}, prompt: unknown = 'Review this.') =>
  requestOf(chatApi, { messages: [{ role: 'user', content: prompt }], ...fields });

export const renderStream = (...args: Parameters<typeof renderFrames>) => renderFrames(...args) + STREAM_END;

export function modelAt(baseUrl: string, id: string, provider: Partial<Provider> = {}, params = {}): Model {
  return {
    name: id,
    id,
    params,
    provider: { name: 'p', baseUrl, apiKey: KEY, headers: {}, query: {}, rpm: undefined, ...provider },
    price: undefined,
    maxPromptChars: undefined,
    skipFixtures: [],
    templateOpensThink: false,
  };
}

/** Writes a piece over and over, as fast as it is read, until the connection closes. Resolves with the bytes written. */
export async function flood(response: ServerResponse, piece: string | Buffer): Promise<number> {
  const closed = new Promise((resolve) => response.once('close', resolve));
  let bytes = 0;
  while (!response.destroyed) {
    bytes += piece.length;
    await Promise.race([closed, new Promise((written) => response.write(piece, () => setImmediate(written)))]);
  }
  return bytes;
}

export function drip(response: ServerResponse, piece: string): void {
  const timer = setInterval(() => response.write(piece), 10);
  response.once('close', () => clearInterval(timer));
}

export function expectKind<K extends Outcome['kind']>(outcome: Outcome, kind: K) {
  if (outcome.kind !== kind) throw new Error(`Expected ${kind}, got ${JSON.stringify(outcome).slice(0, 400)}`);
  return outcome as Extract<Outcome, { kind: K }>;
}
export const faultOf = (outcome: Outcome) => expectKind(outcome, 'fault').fault;
export const completionOf = (outcome: Outcome) => expectKind(outcome, 'reply').completion;

type Asking = Partial<Call> & {
  timeouts?: Partial<CallSettings['timeouts']>;
  replyBytes?: number;
  provider?: Partial<Provider>;
  params?: object;
};

/** One upstream for a test file. Each `ask` is one call to a new model that follows the script. */
export function useProvider() {
  const dispatcher = createDispatcher({});
  let upstream: Upstream;
  let models = 0;
  beforeAll(async () => {
    upstream = await startUpstream();
  });
  afterAll(() => Promise.all([dispatcher.destroy(), upstream.close()]));
  return {
    upstream: () => upstream,
    ask(script: Script, { timeouts, replyBytes = SETTINGS.limits.replyBytes, provider, params, ...call }: Asking = {}) {
      const model = modelAt(upstream.baseUrl, `model-${models++}`, provider, params);
      upstream.answer(model.id, script);
      const settings = { timeouts: { ...SETTINGS.timeouts, ...timeouts }, limits: { ...SETTINGS.limits, replyBytes } };
      return createCaller(dispatcher, settings)({ model, request: chat(), ...call });
    },
  };
}
