import { once } from 'node:events';
import { connect } from 'node:net';
import { expect, onTestFinished } from 'vitest';
import { competent } from '../../src/demo/behaviours.ts';
import { type Behaviour, startSimulatedProvider } from '../../src/demo/provider.ts';
import { clientOf, eventually, scratchFolder, settingsFor, uniqueRequest } from '../support/gateway.ts';
import { startRedis } from '../support/redis.ts';
import { Replica } from './replica.ts';

export const BUILD = process.env.CANARYGATE_TEST_BUILD as string;

/** A gateway process with these settings, and a client for it. It is killed when the test ends. */
export async function serve(settings: Record<string, any>) {
  const replica = new Replica(BUILD);
  onTestFinished(() => replica.remove());
  await replica.start(settings);
  const drained = () => eventually(async () => expect(await replica.inFlight()).toBe(0));
  return { ...clientOf(replica.url), replica, drained };
}

export async function redisForTest(options?: Parameters<typeof startRedis>[0]) {
  const redis = await startRedis(options);
  onTestFinished(() => redis.stop());
  return redis;
}

/** Models `a` and `b`, which pass the canary, and answer live requests as the test last said. */
export async function startModels() {
  let live: Behaviour = competent;
  const behaviour: Behaviour = (call) => (call.kind === 'live' ? live : competent)(call);
  const provider = await startSimulatedProvider({ a: behaviour, b: behaviour });
  onTestFinished(() => provider.close());
  const liveCalls = () => provider.calls.filter(({ kind }) => kind === 'live').length;
  return {
    liveCalls,
    hangUps: () => provider.calls.filter(({ kind, signal }) => kind === 'live' && signal.aborted).length,
    called: (times: number) => eventually(() => expect(liveCalls()).toBe(times)),
    settings: (more?: Record<string, any>) => settingsFor(provider.baseUrl, ['a', 'b'], more),
    answer(next: Behaviour) {
      live = next;
    },
    /** Keeps live calls waiting until the function that it gives is called. */
    stall(then: Behaviour = competent) {
      let release = () => {};
      const released = new Promise<void>((resolve) => {
        release = resolve;
      });
      live = (call) => released.then(() => then(call));
      return release;
    },
  };
}

/** A settled gateway process on the embedded store, unless `more` names another. `again` starts one more like it. */
export async function startRig(more: Record<string, any> = {}) {
  const models = await startModels();
  const settings = models.settings({ store: { dir: scratchFolder() }, ...more });
  const gateway = await serve(settings);
  await gateway.settled();
  return { ...gateway, models, again: () => serve(settings) };
}

/** The head of a chat request, whose body is chunked unless it has a length. */
export const headOf = (length?: number) =>
  `POST /v1/chat/completions HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n${
    length === undefined ? 'transfer-encoding: chunked' : `content-length: ${length}`
  }\r\n\r\n`;

export function wholeRequest(): string {
  const body = JSON.stringify(uniqueRequest());
  return headOf(body.length) + body;
}

/** A bare connection, for what no HTTP client would do. It reads nothing until `response` is called. */
export async function dial(url: string) {
  const socket = connect(Number(new URL(url).port), '127.0.0.1').on('error', () => {});
  onTestFinished(() => void socket.destroy());
  await once(socket, 'connect');
  return {
    socket,
    send: (bytes: string | Buffer) => new Promise((written) => socket.write(bytes, written)),
    response: () =>
      new Promise<{ status: number; body: any }>((resolve, reject) => {
        let text = '';
        let [start, end] = [0, Number.NaN];
        socket.on('close', () => reject(new Error(`The connection closed after ${text.length} bytes.`)));
        socket.setEncoding('latin1').on('data', (more) => {
          text += more;
          start ||= text.indexOf('\r\n\r\n') + 4;
          end ||= start + Number(/content-length: (\d+)/i.exec(text)?.[1]);
          if (text.length >= end)
            resolve({ status: Number(text.split(' ', 2)[1]), body: JSON.parse(text.slice(start)) });
        });
      }),
  };
}

/** A valid reply too large for the sockets' buffers, under `replyBytes: 32MB`. */
export const hugeReply: Behaviour = () =>
  JSON.stringify({ severity: 'high', path: 'src/users.js', reason: 'x'.repeat(16 * 1024 * 1024) });

export function expectError(response: { status: number; body: any }, status: number, code: string): void {
  const error = { message: expect.any(String), type: expect.any(String), code };
  expect(response).toMatchObject({ status, body: { error } });
  expect(response.body.error).toHaveProperty('param');
}
