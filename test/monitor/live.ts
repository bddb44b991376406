// Models that pass every fixture, and answer a live request with whatever the request names.
import { type Behaviour, reviewing } from '../../src/demo/behaviours.ts';
import { uniqueRequest } from '../support/gateway.ts';
import { draw, seeded } from './simulation.ts';

export const LEVELS = ['low', 'medium', 'high'];

/** `rate` turns the severity that a live request names into the one that the model gives. */
export const rating = (rate: (named: string) => string): Behaviour =>
  reviewing((sound, { kind, prompt }) =>
    JSON.stringify(kind === 'live' ? { ...sound, severity: rate(prompt) } : sound),
  );

export const honest = rating((named) => named);
export const allLow = rating(() => 'low');

/** Sends requests that name one of `words`, drawn by their shares. */
export function traffic(words = LEVELS, shares = [60, 25, 15], route = 'review') {
  const random = seeded(3);
  const send = async (gateway) => {
    const named = words[draw(shares, random())]!;
    const { status, headers, body } = await gateway.chat(uniqueRequest(named, { model: route }));
    const got = status === 200 ? Object.values(JSON.parse(body.choices[0].message.content))[0] : 'held';
    return { named, got, model: headers.get('x-canarygate-model'), id: headers.get('x-request-id') };
  };
  return {
    send,
    async warm(gateway, requests: number) {
      await Promise.all(
        Array.from({ length: 10 }, async () => {
          for (let sent = 0; sent < requests / 10; sent++) await send(gateway);
        }),
      );
      await gateway.service.app.drift.flush();
    },
    /** Takes turns over the replicas until `a` is suspended. */
    async untilSuspended(...replicas) {
      const sent: Awaited<ReturnType<typeof send>>[] = [];
      while (!(await replicas[0].service.app.registry.snapshot()).models.get('a').suspended) {
        if (sent.length === 400) throw new Error('It was not suspended in 400 requests.');
        sent.push(await send(replicas[sent.length % replicas.length]));
      }
      return sent;
    },
  };
}

/** Has every model find everything, so that a few requests make a baseline and a few more a suspension of `a`. */
export async function suspendQuickly(gateway, fallen = allLow) {
  const bugs = traffic(['high'], [1]);
  await bugs.warm(gateway, 150);
  gateway.provider.set('a', fallen);
  await bugs.untilSuspended(gateway);
  return bugs;
}
