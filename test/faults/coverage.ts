import { FORMS } from './apis.ts';
import { lostHolds, whileHalted } from './check.ts';
import type { History } from './history.ts';

const count = <T>(list: T[], test: (item: T) => unknown) => list.filter(test).length;

/** How often each promise was put to the test. A history with none of one of these proves nothing about it. */
export function coverageOf(history: History): Record<string, number> {
  const { answers, replies, halts, sightings, runs, audits } = history;
  const byForm = FORMS.map(({ api, stream }) => {
    const own = answers.filter(({ form }) => form.api === api && form.stream === stream);
    return [`… in ${api}, ${stream ? 'streamed' : 'whole'}`, count(own, ({ kind }) => kind === 'delivered')];
  });
  const afterFailovers = history.destructions
    .filter(({ followed }) => followed)
    .map(({ at, to }) => ({ at, ids: audits.find(({ askedAt }) => askedAt >= to)?.ids }));
  return {
    'requests answered': count(answers, ({ kind }) => kind !== 'disconnected'),
    'replies delivered': count(answers, ({ kind }) => kind === 'delivered'),
    ...Object.fromEntries(byForm),
    'requests refused for want of the store': count(answers, (a) => 'code' in a && a.code === 'store_unavailable'),
    'connections broken': count(answers, ({ kind }) => kind === 'disconnected'),
    'invalid replies sent': count(replies, ({ kind }) => kind === 'invalid'),
    'cut replies sent': count(replies, ({ kind }) => kind === 'cut'),
    'calls failed by a blip': history.blips.reduce((sum, { calls }) => sum + calls, 0),
    'halts by hand': count(halts, ({ by }) => by === 'hand'),
    'halts by the canary': count(halts, ({ by }) => by === 'canary'),
    suspensions: count(halts, ({ by }) => by === 'suspension'),
    promotions: history.promotions.length,
    'valid replies in flight at a halt': count(
      replies,
      ({ kind, model, askedAt, sentAt }) =>
        kind === 'valid' &&
        whileHalted(history, model, sentAt, sentAt) &&
        !whileHalted(history, model, askedAt, askedAt),
    ),
    'readings of a halted model': count(sightings, ({ model, askedAt, at }) =>
      whileHalted(history, model, askedAt, at),
    ),
    'runs applied': runs.length,
    'run counts compared': history.runCounts.length,
    'holds found by an audit': count(answers, (a) => 'queueId' in a && audits.some(({ ids }) => ids.has(a.queueId))),
    'holds that outlived a failover': count(
      answers,
      (a) => 'queueId' in a && afterFailovers.some(({ at, ids }) => a.at < at && ids?.has(a.queueId)),
    ),
    'holds destroyed by Redis': count(lostHolds(history), ({ cause }) => cause),
    'alerts of lost data': count(history.alerts, ({ type }) => type === 'store_data_lost'),
  };
}

/** What a run was meant to do and did not. */
export function gapsIn(history: History, scenes: string[], requests: number): string[] {
  const coverage = coverageOf(history);
  return [
    ...Object.keys(coverage).filter((name) => coverage[name] === 0),
    ...scenes.filter((scene) => !history.scenes.includes(scene)),
    ...(coverage['requests answered']! < requests ? [`${requests} requests`] : []),
  ];
}
