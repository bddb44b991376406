import { Webhook } from 'standardwebhooks';
import { clip } from '../json/clip.ts';
import type { Channel } from './channel.ts';

const REFUSALS = new Set([400, 410, 413, 415, 422]);

/** Some of an event's size is up to a model, and receivers expect small payloads. */
function bounded(key: string, value: unknown): unknown {
  if (key === 'misses' && Array.isArray(value)) return value.slice(0, 15);
  if (key === 'codes' && Array.isArray(value)) return value.slice(0, 5).map((code: string) => clip(code, 100));
  return typeof value === 'string' ? clip(value, 1000) : value;
}

export function webhook(url: string, secret: string): Channel {
  return {
    url,
    posts({ id, at, event: { type, ...data } }, message, now) {
      const body = JSON.stringify({ type, timestamp: new Date(at).toISOString(), data, message }, bounded);
      // Signed for each attempt, since receivers refuse a signature that is over five minutes old.
      const headers = {
        'webhook-id': id,
        'webhook-timestamp': String(Math.floor(now / 1000)),
        'webhook-signature': new Webhook(secret).sign(id, new Date(now), body),
      };
      return [{ body, headers }];
    },
    // A 401, a 404 or a redirect is often the receiver's own deploy.
    classify: (status) => (REFUSALS.has(status) ? 'refusal' : 'ambiguous'),
    gapMs: 0,
    throttledMs: 30_000,
  };
}
