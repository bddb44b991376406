import { once } from 'node:events';
import { type Dispatcher, request } from 'undici';
import type { AlertSink } from '../config/types.ts';
import { retryAfterMs } from '../upstream/retry-after.ts';
import type { Channel, Post, SendFailure } from './channel.ts';
import { MAX_WAIT_MS } from './outbox.ts';
import { pagerDuty } from './pagerduty.ts';
import { slack } from './slack.ts';
import { webhook } from './webhook.ts';

const TIMEOUT_MS = 15_000;

/** `problem` is a status or a code only: an address, or a receiver's answer, can hold a secret. */
export type PostResult = { kind: 'sent' } | { kind: SendFailure; problem: string; waitMs?: number };

export function channelFor(sink: AlertSink): Channel {
  switch (sink.type) {
    case 'slack':
      return slack(sink.url);
    case 'pagerduty':
      return pagerDuty(sink.url, sink.routingKey);
    case 'webhook':
      return webhook(sink.url, sink.secret);
  }
}

/** One attempt. It follows no redirect. */
export async function post(
  channel: Channel,
  { body, headers }: Post,
  dispatcher: Dispatcher,
  now: number,
): Promise<PostResult> {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  let response: Dispatcher.ResponseData;
  try {
    const answered = request(channel.url, {
      method: 'POST',
      headers: { 'content-type': 'application/json', 'user-agent': 'canarygate', ...headers },
      body,
      dispatcher,
      signal,
    });
    // undici heeds a signal only once it has a connection.
    response = await Promise.race([answered, once(signal, 'abort').then(() => Promise.reject(signal.reason))]);
  } catch (error) {
    const { code, name } = error as NodeJS.ErrnoException;
    const problem = signal.aborted ? `no answer in ${TIMEOUT_MS / 1000} s` : `no connection (${code ?? name})`;
    return { kind: 'outage', problem };
  }
  // The status says it all, so a body that never ends is not waited for.
  response.body.dump().catch(() => undefined);

  const status = response.statusCode;
  const problem = `HTTP ${status}`;
  if (status >= 200 && status < 300) return { kind: 'sent' };
  if (status !== 408 && status !== 429 && status < 500) return { kind: channel.classify(status), problem };
  const asked = retryAfterMs(response.headers, now) ?? (status === 429 ? channel.throttledMs : 0);
  return { kind: 'outage', problem, waitMs: Math.min(asked, MAX_WAIT_MS) };
}
