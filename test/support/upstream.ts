import { readFileSync } from 'node:fs';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';

/** What a model answers: `body` as JSON, `raw` as text, or `sse` frame by frame. */
export interface Play {
  status?: number;
  headers?: Record<string, string>;
  body?: unknown;
  raw?: string;
  sse?: string[];
  gzip?: boolean;
  /** Drops the connection after writing. */
  cut?: boolean;
}

/** A provider's reply, and the right outcome on a route with the `review` contract and a healthy fallback model. */
export interface ReplyCase {
  id: string;
  expect: 'deliver' | 'hold' | 'failover';
  /** What the delivered content parses to. */
  value?: unknown;
  upstream: Play;
  /** Fields added to the client's request. */
  request?: Record<string, unknown>;
  /** The user message, where it matters. */
  prompt?: string;
  /** The path is valid only because the prompt has it. */
  pathRule?: boolean;
}

export interface Received {
  url: string;
  headers: IncomingHttpHeaders;
  text: string;
  body: any;
}

/** A function gives the play for one call, or writes the response itself and gives nothing. */
export type Script = Play | ((received: Received, response: ServerResponse) => unknown);

export interface Upstream {
  /** Ends in `/v1`. */
  baseUrl: string;
  /** Sets what a model id answers from now on. An id with no script gets a 404. */
  answer(model: string, script: Script): void;
  /** How many calls a model id has had, or all of them. */
  calls(model?: string): number;
  received: Received[];
  close(): Promise<void>;
}

export const replyCases: ReplyCase[] = ['replies', 'more-replies'].flatMap((name) =>
  JSON.parse(readFileSync(new URL(`../cases/${name}.json`, import.meta.url), 'utf8')),
);

const NO_SUCH_MODEL: Play = { status: 404, body: { error: { message: 'No such model.', code: 'model_not_found' } } };

async function play({ status = 200, headers, body, raw, sse, gzip, cut }: Play, response: ServerResponse) {
  const texts = sse ?? [raw ?? JSON.stringify(body) ?? ''];
  response.writeHead(status, {
    'content-type': sse ? 'text/event-stream' : 'application/json',
    ...(gzip && { 'content-encoding': 'gzip' }),
    ...headers,
  });
  for (const piece of gzip ? [gzipSync(texts.join(''))] : texts) {
    if (piece.length > 0) await new Promise((written) => response.write(piece, written));
  }
  if (cut) response.destroy();
  else response.end();
}

/** A provider on a real loopback socket. */
export async function startUpstream(scripts: Record<string, Script> = {}): Promise<Upstream> {
  const byModel = new Map(Object.entries(scripts));
  const received: Received[] = [];
  const server = createServer(async (request, response) => {
    const text = await buffer(request).then(String, () => undefined);
    if (text === undefined) return;
    const call = { url: request.url!, headers: request.headers, text, body: JSON.parse(text) };
    received.push(call);
    const script = byModel.get(call.body.model) ?? NO_SUCH_MODEL;
    const next = typeof script === 'function' ? await script(call, response) : script;
    if (next?.constructor === Object) await play(next as Play, response);
  });
  await new Promise<void>((listening) => server.listen({ host: '127.0.0.1', port: 0, backlog: 8192 }, listening));
  return {
    baseUrl: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    answer: (model, script) => void byModel.set(model, script),
    calls: (model) => received.filter(({ body }) => model === undefined || body.model === model).length,
    received,
    close: () => new Promise((closed) => server.close(() => closed()).closeAllConnections()),
  };
}
