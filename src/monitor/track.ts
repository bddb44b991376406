import { againstPeers, type Counts, logRatio, rateOf } from './likelihood.ts';
import type { Test } from './signals.ts';

/** A model's replies, and those that the route's other models gave meanwhile. */
interface Period {
  own: Counts;
  peers: Counts;
}

/** The replies since one CUSUM last stood at zero. */
export interface CusumWindow extends Period {
  /** The part of `own` that was given while the peers were answering too. */
  compared: Counts;
  /** The CUSUM: in nats, the evidence of a fall against the model's own past. */
  sum: number;
  /** In the test for violations: `own`, by client. */
  clients?: [client: string, Counts][] | undefined;
}

type Point = [replies: number, hits: number, peerReplies: number, peerHits: number];

/** One model's record in one test. */
export interface Track {
  baseline: Period;
  /** Replies that join the baseline once the first window has closed, so that a fall does not lower its own yardstick. */
  pending: Period;
  /** One for each of the test's falls. */
  windows: CusumWindow[];
  /** The route's totals at the model's last reply. */
  seen: Counts;
  /** Its replies since a peer's. */
  streak: number;
  /** Since its last hit, how often cross-checks have shown that the traffic had none to give. */
  excused: number;
  /** `at` is at least `LEAD_IN` replies before the first window began; `next` takes its place once that holds of it too. */
  onset: { at: number; next: number; replies: number };
  /** Its latest replies in groups, oldest first, for a plot. */
  history: Point[];
}

/** A model's first replies are only learnt from. */
const WARM_UP = 20;
/** A baseline stands for at most this many of the model's replies. */
const MEMORY = 2000;
/** A window that should have had this many hits, and has proved nothing, joins the baseline. */
const LONGEST_WINDOW = 250;
/** Peers can explain a fall as the traffic's once they should have had this many hits. */
const ENOUGH_PEER_HITS = 8;
/** The most peers' replies that are set against one of the model's. More come only after it has been away. */
const MAX_PEERS_PER_REPLY = 20;
/** Below this share of all the models' usual hits, replies weigh little in the baseline, so the test is sharp afterwards. */
const LULL = { share: 0.2, weight: 0.02 };
/** In nats: how plainly the other clients' replies must be as usual, for a fall to be one client's alone. */
const ONE_CLIENT = 3;

/** A fall may have begun before the window that shows it. */
const LEAD_IN = 50;
const HISTORY = { points: 40, replies: 10 };

export const none = (): Counts => ({ replies: 0, hits: 0 });

function add(counts: Counts, replies: number, hits: number): void {
  counts.replies += replies;
  counts.hits += hits;
}

function clear(counts: Counts): void {
  counts.replies = 0;
  counts.hits = 0;
}

export function freshTrack({ falls }: Test, totals: Counts, at: number): Track {
  return {
    baseline: { own: none(), peers: none() },
    pending: { own: none(), peers: none() },
    windows: falls.map(() => ({ own: none(), peers: none(), compared: none(), sum: 0 })),
    seen: { ...totals },
    streak: 0,
    excused: 0,
    onset: { at, next: at, replies: 0 },
    history: [],
  };
}

function clearWindow(window: CusumWindow): void {
  clear(window.own);
  clear(window.peers);
  clear(window.compared);
  window.sum = 0;
  window.clients = undefined;
}

/** Drops the replies that are under suspicion, and keeps the baseline. */
export function dropSuspicion({ windows, pending }: Track): void {
  windows.forEach(clearWindow);
  clear(pending.own);
  clear(pending.peers);
}

function blend(old: Counts, recent: Counts, weight: number, kept: number): void {
  old.replies = (old.replies + recent.replies * weight) * kept;
  old.hits = (old.hits + recent.hits * weight) * kept;
  clear(recent);
}

function learn({ baseline, pending, onset }: Track, weight: number, at: number): void {
  onset.replies += pending.own.replies;
  if (onset.replies >= LEAD_IN) Object.assign(onset, { at: onset.next, next: at, replies: 0 });
  const kept = Math.min(1, MEMORY / (baseline.own.replies + pending.own.replies * weight));
  blend(baseline.own, pending.own, weight, kept);
  blend(baseline.peers, pending.peers, weight, kept);
}

/** Whether no other model takes this route's traffic now: the model's run of replies is too long for chance. */
export function isAlone({ baseline: { own, peers }, streak }: Track): boolean {
  return peers.replies < WARM_UP / 2 || streak > 4 + (10 * own.replies) / peers.replies;
}

/** Evidence counts for less while the baseline is short beside the window, since the baseline may be the odd one. */
function discount({ baseline }: Track, window: CusumWindow): number {
  return baseline.own.replies / (baseline.own.replies + window.own.replies / 2);
}

function weighOwn(track: Track, window: CusumWindow, left: number): number {
  const usual = rateOf(track.baseline.own);
  if (window.own.hits >= usual * window.own.replies) return 0;
  return logRatio(window.own, usual * left, usual) * discount(track, window);
}

/** A model that only cross-checks has no baseline, and is expected to do as the first model used to. */
export function usualForPeers(track: Track): number {
  return rateOf(isAlone(track) ? track.baseline.own : track.baseline.peers);
}

export function weighPeers(track: Track, window: CusumWindow, left: number): number {
  const own = { counts: window.compared, usual: rateOf(track.baseline.own) };
  return againstPeers(own, { counts: window.peers, usual: usualForPeers(track) }, left) * discount(track, window);
}

/** Whether the peers have answered enough to show a change in the traffic. */
function peersCanTell(track: Track, { peers }: CusumWindow): boolean {
  return peers.replies * usualForPeers(track) >= ENOUGH_PEER_HITS;
}

function isLull(track: Track, window: CusumWindow): boolean {
  const { own, peers } = window;
  const expected = own.replies * rateOf(track.baseline.own) + peers.replies * usualForPeers(track);
  return peersCanTell(track, window) && !isAlone(track) && own.hits + peers.hits < LULL.share * expected;
}

/** Starts over each window that shows no fall, or one that the peers share. */
function closeWindows(track: Track, { falls }: Test, at: number): void {
  // The first goes last, since it changes the baseline.
  for (let index = falls.length - 1; index >= 0; index--) {
    const window = track.windows[index] as CusumWindow;
    const left = falls[index] as number;
    window.sum = weighOwn(track, window, left);
    const fell = window.sum > 0;
    const shared = fell && peersCanTell(track, window) && weighPeers(track, window, left) <= 0;
    if (fell && !shared && window.own.replies * rateOf(track.baseline.own) < LONGEST_WINDOW) continue;
    if (index === 0 && shared && isAlone(track)) track.excused++;
    if (index === 0) learn(track, isLull(track, window) ? LULL.weight : 1, at);
    clearWindow(window);
  }
}

function addToHistory({ history }: Track, hit: number, peerReplies: number, peerHits: number): void {
  if ((history.at(-1)?.[0] ?? HISTORY.replies) === HISTORY.replies && history.push([0, 0, 0, 0]) > HISTORY.points)
    history.shift();
  const point = history.at(-1) as Point;
  point[0] += 1;
  point[1] += hit;
  point[2] += peerReplies;
  point[3] += peerHits;
}

export function addReply(track: Track, test: Test, totals: Counts, hit: number, at: number): void {
  const since = totals.replies - track.seen.replies;
  const peerReplies = Math.min(since, MAX_PEERS_PER_REPLY);
  const peerHits = since > 0 ? ((totals.hits - track.seen.hits) * peerReplies) / since : 0;
  add(totals, 1, hit);
  track.seen.replies = totals.replies;
  track.seen.hits = totals.hits;
  const wasAlone = isAlone(track);
  track.streak = since > 0 ? 0 : track.streak + 1;
  if (hit) track.excused = 0;
  add(track.pending.own, 1, hit);
  add(track.pending.peers, peerReplies, peerHits);
  addToHistory(track, hit, peerReplies, peerHits);
  if (track.baseline.own.replies < WARM_UP) {
    learn(track, 1, at);
    return;
  }
  const alone = isAlone(track);
  for (const window of track.windows) {
    // Replies from before or after the peers' absence say nothing of the traffic during it.
    if (alone !== wasAlone) {
      clear(window.peers);
      clear(window.compared);
    }
    add(window.own, 1, hit);
    if (!alone) add(window.peers, peerReplies, peerHits);
    if (!alone || hit) add(window.compared, 1, hit);
  }
  closeWindows(track, test, at);
}

/** Notes whose request the latest reply was to, in each window that is still open. */
export function addClient({ windows }: Track, client: string, hit: number): void {
  for (const window of windows) {
    if (window.own.replies === 0) continue;
    window.clients ??= [];
    const counts = window.clients.find(([name]) => name === client)?.[1];
    if (counts) add(counts, 1, hit);
    else window.clients.push([client, { replies: 1, hits: hit }]);
  }
}

/** Whether the fall is in one client's requests, while the model has done as usual for the others. */
export function isOneClients({ baseline }: Track, { own, clients = [] }: CusumWindow, left: number): boolean {
  const usual = rateOf(baseline.own);
  return clients.some(([, counts]) => {
    const others = { replies: own.replies - counts.replies, hits: own.hits - counts.hits };
    const areAsUsual = logRatio(others, usual, usual * left) > 0;
    return areAsUsual && rateOf(counts) < usual && logRatio(others, usual, rateOf(counts)) >= ONE_CLIENT;
  });
}

/** Only low replies are cross-checked, so second replies are a poor sample. They stand in where there are no peers. */
export function addCrossCheck(track: Track, hit: number, secondHit: number): void {
  if (!isAlone(track)) return;
  for (const window of track.windows) {
    if (window.own.replies === 0) continue;
    add(window.peers, 1, secondHit);
    if (!hit) add(window.compared, 1, 0);
  }
}
