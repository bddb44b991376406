import { type Static, Type } from '@sinclair/typebox';
import { OneOf, Public } from '../json/shapes.ts';
import type { Snapshot } from '../models/snapshot.ts';
import type { Upstream } from '../models/upstreams.ts';
import type { Store } from '../store/store.ts';
import { assess, STAGES, tracksOf } from './drift.ts';
import { current, storedEvidence } from './evidence-store.ts';
import type { Track } from './track.ts';
import { describeSignal, type WatchedRoute, watched } from './watched-route.ts';

const Counts = Type.Object({ replies: Type.Number(), hits: Type.Number() });
const Beside = Type.Object({ own: Counts, peers: Counts });

const SignalReport = Type.Object({
  signal: Public(Type.String({ description: 'What its hits are, as in "replies that were rated high"' })),
  usual: Beside,
  history: Type.Array(Beside, { description: 'Its latest replies in groups, oldest first' }),
});
export type SignalReport = Static<typeof SignalReport>;

/** What live traffic shows of one model on one route, in counts. */
export const LiveReport = Type.Object({
  route: Type.String(),
  stage: OneOf(STAGES),
  signals: Type.Array(SignalReport),
  worst: Type.Integer({ description: 'The index of the signal that says most against it, or else the most telling' }),
});
export type LiveReport = Static<typeof LiveReport>;

async function loadOne(store: Store, snapshot: Snapshot, each: WatchedRoute, model: string): Promise<LiveReport[]> {
  const { route, contract, tests, id } = each;
  const { evidence } = current(each, snapshot, await storedEvidence.get(store, id));
  const tracks = tracksOf(evidence, model);
  if (tracks.length === 0) return [];
  const { finding } = assess(evidence, tests, model);
  const signals = tests.map(({ signal }, index) => {
    const { baseline, history } = tracks[index] as Track;
    return {
      signal: describeSignal(contract, signal),
      usual: baseline,
      history: history.map(([replies, hits, peerReplies, peerHits]) => ({
        own: { replies, hits },
        peers: { replies: peerReplies, hits: peerHits },
      })),
    };
  });
  const worst = finding ? tests.indexOf(finding.test) : Math.min(1, tests.length - 1);
  return [{ route: route.name, stage: finding?.stage ?? 'clear', signals, worst }];
}

/** One for each route on which the model has answered. */
export async function loadLiveReports(store: Store, snapshot: Snapshot, upstream: Upstream): Promise<LiveReport[]> {
  const routes = upstream.bindings.flatMap(({ route }) => watched(route) ?? []);
  return (await Promise.all(routes.map((each) => loadOne(store, snapshot, each, upstream.model.name)))).flat();
}
