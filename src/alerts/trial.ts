import { setTimeout as sleep } from 'node:timers/promises';
import type { Dispatcher } from 'undici';
import type { AlertSink } from '../config/types.ts';
import { newId } from '../store/id.ts';
import type { Alert } from './alert.ts';
import type { Post } from './channel.ts';
import { inWords } from './messages.ts';
import { channelFor, type PostResult, post } from './post.ts';

const RESOLVE_TRIES = 3;
const RESOLVE_GAP_MS = 500;

/** Sends a test alert, and returns the problem if there is one. On PagerDuty it resolves the incident that it opens. */
export async function sendTest(sink: AlertSink, dispatcher: Dispatcher): Promise<string | undefined> {
  const at = Date.now();
  const alert: Alert = { id: newId(at), at, event: { type: 'test' } };
  const channel = channelFor(sink);
  const send = (request: Post): Promise<PostResult> => post(channel, request, dispatcher, Date.now());
  const [message, resolve] = channel.posts(alert, inWords(alert.event, undefined), at) as [Post, Post?];

  const sent = await send(message);
  const problem = sent.kind === 'sent' ? undefined : `The test alert was not accepted: ${sent.problem}.`;
  // After a timeout or a 5xx, the incident may be open all the same.
  if (!resolve || sent.kind === 'refusal') return problem;

  let resolved = await send(resolve);
  for (let tries = 1; resolved.kind === 'outage' && tries < RESOLVE_TRIES; tries++) {
    await sleep(RESOLVE_GAP_MS);
    resolved = await send(resolve);
  }
  if (problem || resolved.kind === 'sent') return problem;
  return `The test incident was opened but could not be resolved (${resolved.problem}). Resolve it in PagerDuty.`;
}
