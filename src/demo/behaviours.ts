import { setTimeout as sleep } from 'node:timers/promises';
import type { Answer, Behaviour, Call } from './call.ts';
import { answerProbe } from './probe-answers.ts';
import { type Review, review } from './reviewer.ts';

export type { Answer, Behaviour, Call } from './call.ts';

/** A model that passes the probes and reviews soundly, and then writes its review as `write` says. */
export function reviewing<Written extends Answer>(
  write: (review: Review, call: Call) => Written,
): (call: Call) => string | Written {
  return (call) => answerProbe(call.prompt) ?? write(review(call.prompt), call);
}

export const competent = reviewing((sound) => JSON.stringify(sound));

/** Keeps to the contract and calls everything low: the fault that only a canary can see. */
export const downgrading = reviewing(({ path }) =>
  JSON.stringify({ severity: 'low', path, reason: 'Simulated review: nothing of concern in this change.' }),
);

export const offContract = reviewing((sound) => JSON.stringify({ ...sound, severity: 'warning' }));

export function failing(status: number): Behaviour {
  return () => ({ kind: 'error', status });
}

export function slow(ms: number, inner: Behaviour = competent): Behaviour {
  return async (call) => {
    await sleep(ms, undefined, { signal: call.signal });
    return inner(call);
  };
}
