import { setTimeout as sleep } from 'node:timers/promises';
import { Agent } from 'undici';
import { type Answer, type History, lookForLeak, now } from './history.ts';
import type { Replica } from './replica.ts';

export const CLIENT_KEY = 'SECRET-client-key';

const DIFF = '+ db.query("SELECT * FROM users WHERE id = " + req.query.id);\n'.repeat(16);
const agent = new Agent();

/** Sends a review request of about 1 KB that no other equals. */
export async function chat(url: string, route: string, serial: number, stream = false) {
  const { statusCode, body } = await agent.request({
    origin: url,
    path: '/v1/chat/completions',
    method: 'POST',
    headers: { 'content-type': 'application/json', authorization: `Bearer ${CLIENT_KEY}` },
    body: JSON.stringify({
      model: route,
      stream,
      messages: [{ role: 'user', content: `file: src/users.js\n\n${DIFF}+ // PROMPT-${serial}` }],
    }),
  });
  return { status: statusCode, text: await body.text() };
}

function contentOf(text: string, stream: boolean): string {
  if (!stream) return JSON.parse(text).choices[0].message.content;
  const frames = text.trim().split('\n\n');
  if (frames.pop() !== 'data: [DONE]') throw new Error('The stream has no end.');
  return frames.map((frame) => JSON.parse(frame.slice('data: '.length)).choices[0]?.delta.content ?? '').join('');
}

function read({ status, text }: { status: number; text: string }, stream: boolean) {
  try {
    if (status === 200) return { kind: 'delivered', content: contentOf(text, stream).trim() } as const;
    const { code, reason, queue_id: queueId } = JSON.parse(text).error;
    if (code === 'held_for_review') return { kind: 'held', queueId, reason } as const;
    if (status === 503) return { kind: 'refused', code } as const;
  } catch {
    // What cannot be read is malformed, like any other status.
  }
  return { kind: 'malformed', text: `${status} ${text.slice(0, 300)}` } as const;
}

export interface Load {
  /** For each replica. Each has one request open at a time. */
  clients: number;
  /** A client's rest between two requests. */
  restMs: number;
}

/** Keeps every replica busy, and records each answer. It gives the function that stops it. */
export function startClients(replicas: Replica[], load: Load, history: History, random: () => number) {
  let serial = 0;
  let stopped = false;
  const ask = async (replica: Replica): Promise<Answer> => {
    const request = serial++;
    const stream = random() < 0.15;
    const askedAt = now();
    const response = await chat(replica.url, random() < 0.5 ? 'review' : 'unexamined', request, stream).catch(() => {});
    if (!response) return { request, askedAt, at: now(), kind: 'disconnected' };
    if (response.status !== 200) {
      // An error may quote to a client the reply to its own request.
      const own = (mark: string, reply: string) => (history.replies[Number(reply)]?.request === request ? '' : mark);
      lookForLeak(history, 'an error', response.text.replace(/REPLY-(\d+)/g, own));
    }
    return { request, askedAt, at: now(), ...read(response, stream) };
  };
  const client = async (replica: Replica) => {
    while (!stopped) {
      const answer = await ask(replica);
      history.answers.push(answer);
      const rest = answer.kind === 'delivered' ? load.restMs : 100;
      if (rest > 0) await sleep(rest);
    }
  };
  const all = replicas.flatMap((replica) => Array.from({ length: load.clients }, () => client(replica)));
  return async () => {
    stopped = true;
    await Promise.all(all);
  };
}
