import { type Counts, rateOf } from './likelihood.ts';
import { type Observation, shows, type Test } from './signals.ts';
import {
  addClient,
  addCrossCheck,
  addReply,
  type CusumWindow,
  dropSuspicion,
  freshTrack,
  isAlone,
  isOneClients,
  none,
  type Track,
  usualForPeers,
  weighPeers,
} from './track.ts';

/** What live traffic has shown of one route's models. Plain JSON; each array is in the order of the route's tests. */
export interface Evidence {
  totals: Counts[];
  models: { name: string; tracks: Track[] }[];
}

/**
 * In rising order. `low` calls for cross-checks, and `suspect` for a canary run too. `fallen` is overwhelming against
 * the model's own past, with no peer to compare it with. `failing` is overwhelming against its peers as well.
 */
export const STAGES = ['clear', 'low', 'suspect', 'fallen', 'failing'] as const;
export type Stage = (typeof STAGES)[number];

/** The strongest evidence against a model. */
export interface Finding {
  stage: Exclude<Stage, 'clear'>;
  test: Test;
  own: Counts;
  peers: Counts;
  /** The rate that was usual for the model. */
  usual: number;
  /** A time before the fall began. */
  since: number;
}

export interface Assessment {
  finding: Finding | undefined;
  /** Replies below this level are to be cross-checked; 0 for none. */
  checkBelow: number;
}

/** In nats: the evidence that each stage needs against the model's own past, and against its peers. */
const LOW = { own: 2.7, peers: 2.4, alone: 4 };
const SUSPECT = { own: 8, peers: 6 };
const FAILING = { own: 12, peers: 11 };
/** With no peers, only cross-checks can show a lull. Each time that they do, the next ones wait for twice the evidence. */
const MAX_DOUBLINGS = 5;
/** Real requests come in bursts of their kind, so fewer replies than this are never overwhelming. */
const MIN_REPLIES = 12;

export function freshEvidence(tests: readonly Test[]): Evidence {
  return { totals: tests.map(none), models: [] };
}

/** Drops a model's past, so that it warms up again. */
export function forget(evidence: Evidence, model: string): void {
  evidence.models = evidence.models.filter(({ name }) => name !== model);
}

export function tracksOf(evidence: Evidence, model: string): Track[] {
  return evidence.models.find(({ name }) => name === model)?.tracks ?? [];
}

/** Drops what stands against a model. It is still held to its past. */
export function pardon(evidence: Evidence, model: string): void {
  tracksOf(evidence, model).forEach(dropSuspicion);
}

function tracksFor(evidence: Evidence, tests: readonly Test[], { model, at }: Observation): Track[] {
  const known = tracksOf(evidence, model);
  if (known.length > 0) return known;
  const tracks = tests.map((test, index) => freshTrack(test, evidence.totals[index] as Counts, at));
  evidence.models.push({ name: model, tracks });
  return tracks;
}

export function observe(evidence: Evidence, tests: readonly Test[], observation: Observation): void {
  const tracks = tracksFor(evidence, tests, observation);
  const { secondLevel, client } = observation;
  for (let index = 0; index < tests.length; index++) {
    const test = tests[index] as Test;
    const track = tracks[index] as Track;
    const hit = shows(observation, test.signal);
    if (hit === undefined) continue;
    if (secondLevel === undefined) {
      addReply(track, test, evidence.totals[index] as Counts, Number(hit), observation.at);
      // A violation is held, so leaving the model in gives that client no wrong answer. With severities or labels it would.
      if (test.signal.kind === 'valid' && client !== undefined) addClient(track, client, Number(hit));
    } else if (test.signal.kind === 'level') {
      addCrossCheck(track, Number(hit), Number(secondLevel >= test.signal.index));
    }
  }
}

function stageIn(track: Track, window: CusumWindow, left: number, margin: number): Stage {
  const own = window.sum - margin;
  if (own < LOW.own) return 'clear';
  const overwhelming = own >= FAILING.own && window.own.replies >= MIN_REPLIES && !isOneClients(track, window, left);
  const peers = weighPeers(track, window, left) - margin;
  if (overwhelming && peers >= FAILING.peers) return 'failing';
  const alone = isAlone(track);
  const uncompared = alone && window.peers.replies === 0 && track.excused === 0;
  if (overwhelming && uncompared) return 'fallen';
  if (own >= SUSPECT.own && (uncompared || peers >= SUSPECT.peers)) return 'suspect';
  const lowAlone = alone && own >= LOW.alone * 2 ** Math.min(track.excused, MAX_DOUBLINGS);
  return peers >= LOW.peers || lowAlone ? 'low' : 'clear';
}

export function reaches(stage: Stage | undefined, least: Stage): boolean {
  return STAGES.indexOf(stage ?? 'clear') >= STAGES.indexOf(least);
}

/** What the evidence says of one model now. */
export function assess(evidence: Evidence, tests: readonly Test[], model: string): Assessment {
  const tracks = tracksOf(evidence, model);
  let finding: Finding | undefined;
  let checkBelow = 0;
  for (let index = 0; index < tracks.length; index++) {
    const test = tests[index] as Test;
    const track = tracks[index] as Track;
    for (let fall = 0; fall < test.falls.length; fall++) {
      const window = track.windows[fall] as CusumWindow;
      const stage = stageIn(track, window, test.falls[fall] as number, test.margin);
      if (stage === 'clear') continue;
      if (test.signal.kind === 'level') checkBelow = test.signal.index;
      if (reaches(finding?.stage, stage)) continue;
      finding = {
        stage,
        test,
        own: { ...window.own },
        peers: { ...window.peers },
        usual: track.baseline.own.hits / track.baseline.own.replies,
        since: track.onset.at,
      };
    }
  }
  return { finding, checkBelow };
}

/** For each test, the model's usual rate as a share of its peers', and at most 1. */
export function usualShares(evidence: Evidence, model: string): number[] {
  return tracksOf(evidence, model).map((track) => Math.min(1, rateOf(track.baseline.own) / usualForPeers(track)));
}
