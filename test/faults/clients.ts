import { setTimeout as sleep } from 'node:timers/promises';
import { Agent } from 'undici';
import { APIS, contentOf, type Form } from './apis.ts';
import type { Deployment } from './deployment.ts';
import { type Answer, lookForLeak, now } from './history.ts';
import type { Replica } from './replica.ts';

export const CLIENT_KEY = 'SECRET-client-key';

const DIFF = '+ db.query("SELECT * FROM users WHERE id = " + req.query.id);\n'.repeat(16);
const MIX = ['chat', 'chat', 'responses', 'messages'] as const;
const CALM_MS = 3000;
const agent = new Agent();

/** Sends a review request of about 1 KB that no other equals. */
export async function chat(
  url: string,
  route: string,
  serial: number,
  { api, stream }: Form = { api: 'chat', stream: false },
) {
  const { statusCode, body } = await agent.request({
    origin: url,
    path: APIS[api].path,
    method: 'POST',
    headers: { 'content-type': 'application/json', authorization: `Bearer ${CLIENT_KEY}` },
    body: JSON.stringify({
      model: route,
      stream,
      ...APIS[api].body(`file: src/users.js\n\n${DIFF}+ // PROMPT-${serial}`),
    }),
  });
  return { status: statusCode, text: await body.text() };
}

function read({ status, text }: { status: number; text: string }, form: Form) {
  try {
    if (status === 200) return { kind: 'delivered', content: contentOf(text, form).trim() } as const;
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
export function startClients(stage: Deployment, load: Load) {
  const { replicas, history, clientRandom: random } = stage;
  let serial = 0;
  let stopped = false;
  const ask = async (replica: Replica): Promise<Answer> => {
    const request = serial++;
    const form: Form = { api: MIX[Math.floor(random() * MIX.length)]!, stream: random() < 0.3 };
    const askedAt = now();
    const response = await chat(replica.url, random() < 0.5 ? 'review' : 'unexamined', request, form).catch(() => {});
    if (!response) return { request, form, askedAt, at: now(), kind: 'disconnected' };
    if (response.status !== 200) {
      // An error may quote to a client the reply to its own request.
      const own = (mark: string, reply: string) => (history.replies[Number(reply)]?.request === request ? '' : mark);
      lookForLeak(history, 'an error', response.text.replace(/REPLY-(\d+)/g, own));
    }
    return { request, form, askedAt, at: now(), ...read(response, form) };
  };
  const client = async (replica: Replica) => {
    while (!stopped) {
      const answer = await ask(replica);
      history.answers.push(answer);
      const rest = answer.kind === 'delivered' ? load.restMs : 100;
      if (stage.calm) await sleep(random() * CALM_MS);
      else if (rest > 0) await sleep(rest);
    }
  };
  const all = replicas.flatMap((replica) => Array.from({ length: load.clients }, () => client(replica)));
  return async () => {
    stopped = true;
    await Promise.all(all);
  };
}
