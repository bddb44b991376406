import { Cron } from 'croner';
import { LRUCache } from 'lru-cache';
import type { CanaryConfig, Route } from '../config/types.ts';
import type { Applied } from '../models/apply-run.ts';
import type { CanaryState, RunPass, TriggerCause } from '../models/canary-state.ts';
import { type ProbeReport, type RunSummary, TRIGGER_KINDS, type Trigger } from '../models/records.ts';
import type { Upstream } from '../models/upstreams.ts';
import { isAhead, isRecent } from './clock.ts';

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
const OVERDUE_AFTER_MS = HOUR_MS;
const LONGEST_BACK_OFF_MS = 600_000;

export type Due = { kind: 'resume' } | { kind: 'start'; trigger: Trigger; cause?: TriggerCause; pass?: RunPass };

export const sameCause = (a: TriggerCause, b: TriggerCause): boolean => a.kind === b.kind && a.client === b.client;

/** When a model is run, and what follows a run. Pure: the time is passed in. */
export class Schedule {
  /** Working out a time in a named zone is slow, and every tick asks the same questions. */
  private readonly slots: LRUCache<number, number>;

  /** The models on a route that names a job. */
  private readonly gated: ReadonlySet<string>;

  constructor(
    private readonly config: CanaryConfig,
    routes: Iterable<Route> = [],
  ) {
    const gated = [...routes].flatMap(({ job, models, fallback }) => (job ? [...models, ...fallback] : []));
    this.gated = new Set(gated.map(({ name }) => name));
    const cron = new Cron(config.schedule, { timezone: config.timezone });
    this.slots = new LRUCache({
      max: 1000,
      memoMethod: (after) => cron.nextRun(new Date(after))?.getTime() ?? Number.POSITIVE_INFINITY,
    });
  }

  /** The first scheduled time since the last pass. One that passed while every replica was down is simply due. */
  scheduledAt(canaryState: CanaryState): number | undefined {
    return canaryState.sittingAt === undefined ? undefined : this.slots.memo(canaryState.sittingAt);
  }

  /** The scheduled time that has gone an hour without a verdict, if one has. */
  overdueSince(canaryState: CanaryState, now: number): number | undefined {
    const slot = canaryState.settledAt === undefined ? now : this.slots.memo(canaryState.settledAt);
    return now - slot > OVERDUE_AFTER_MS ? slot : undefined;
  }

  due(canaryState: CanaryState, now: number): Due | undefined {
    const { current, followUp, rewoundAt = 0 } = canaryState;
    // At most once an hour, or two replicas whose clocks disagree would take turns for ever.
    if (isFromTheFuture(canaryState, now) && Math.abs(now - rewoundAt) >= HOUR_MS)
      return { kind: 'start', trigger: canaryState.runs === 0 ? 'first' : 'schedule' };
    if (current)
      return isRecent(current.sitting, now) || isFromTheFuture(canaryState, now)
        ? { kind: 'resume' }
        : { kind: 'start', trigger: canaryState.runs === 0 ? 'first' : 'schedule' };
    if (canaryState.runs === 0) return { kind: 'start', trigger: 'first' };
    if ((this.scheduledAt(canaryState) ?? now) <= now) return { kind: 'start', trigger: 'schedule' };
    const cause = this.readyCause(canaryState, now);
    if (cause) return { kind: 'start', trigger: cause.kind, cause };
    if (!followUp || followUp.at > now) return undefined;
    const pass = followUp.trigger === 'ask_again' && isRecent(followUp.sitting, now) ? followUp.sitting : undefined;
    return { kind: 'start', trigger: followUp.trigger, pass };
  }

  /** The run that a model's standing calls for, where its canary state has none due. */
  owed(
    canaryState: CanaryState,
    { firstRun, recheck }: { firstRun: boolean; recheck: boolean },
    now: number,
  ): Due | undefined {
    if (firstRun) return { kind: 'start', trigger: 'first' };
    // Such a run pays for every fixture again.
    const rested =
      now >= Date.parse(canaryState.last?.finishedAt ?? '') + Math.max(this.backOff(1), this.config.minGap);
    return recheck && rested && canaryState.followUp?.trigger !== 'ask_again'
      ? { kind: 'start', trigger: 'recheck' }
      : undefined;
  }

  /** Whether a model is probed without being asked for. */
  isProbed({ model }: Upstream): boolean {
    return this.config.probes === 'always' || (this.config.probes === 'auto' && this.gated.has(model.name));
  }

  /** Probes follow a run. They are also due when there is no matrix for the model as it is now configured. */
  probesDue(upstream: Upstream, { probing, runs }: CanaryState, report: ProbeReport | undefined, now: number): boolean {
    if (!this.isProbed(upstream)) return false;
    return probing ? probing.dueAt <= now || isAhead(probing.startedAt, now) : runs > 0 && !report;
  }

  /** How long to wait before asking again what has gone unanswered this many times. */
  backOff(tries: number): number {
    return Math.min(this.config.retryAfter * 2 ** tries, LONGEST_BACK_OFF_MS);
  }

  /** The canary state once its current run is applied. `notBefore` is when the model may be asked again. */
  after(
    canaryState: CanaryState,
    pass: RunPass,
    run: RunSummary,
    { struck, strikeStands, undecided }: Applied,
    now: number,
    notBefore: number,
  ): CanaryState {
    const runs = pass.runs + 1;
    let strike = strikeOf(canaryState);
    if (struck) strike = { confirmAt: now + this.config.confirmAfter, triggered: pass.triggered ?? false };
    else if (!strikeStands && run.verdict !== 'inconclusive') strike = undefined;
    let followUp: CanaryState['followUp'] = strike && { trigger: 'confirm', at: strike.confirmAt };
    if (undecided.length > 0) {
      followUp = {
        trigger: 'ask_again',
        at: Math.max(now + this.backOff(runs), notBefore),
        sitting: { ...pass, runs, routes: undecided },
      };
    }
    return {
      ...canaryState,
      runs: canaryState.runs + 1,
      last: run,
      current: undefined,
      followUp,
      strike,
      settledAt: undecided.length === 0 ? pass.startedAt : canaryState.settledAt,
      extraRuns: canaryState.extraRuns.map((extra) =>
        extra.run === run.id ? { ...extra, clean: run.verdict === 'clean' } : extra,
      ),
    };
  }

  /**
   * A cause that has had n runs in the last day gets another only while more than n of the budget are left. So one cause
   * takes at most half, and whatever a noisy client does, a cause that has had none finds a run left for it.
   * One run is also kept for each kind of trigger that has had none. Each of a cause's runs that came back clean doubles its wait.
   */
  private readyCause(canaryState: CanaryState, now: number): TriggerCause | undefined {
    const { minGap, extraRunsPerDay } = this.config;
    const { last, sittingAt = 0 } = canaryState;
    // Asking again replays most answers, so it tells nothing new and does not put a triggered run off.
    const lastLook = !last || last.trigger === 'ask_again' ? sittingAt : Date.parse(last.finishedAt);
    if (canaryState.raised.length === 0 || now < lastLook + minGap) return undefined;
    const spent = lastDay(canaryState.extraRuns, now);
    const left = extraRunsPerDay - spent.length;
    const unused = TRIGGER_KINDS.filter((kind) => !spent.some((extra) => extra.kind === kind));
    return canaryState.raised
      .map((cause) => ({ cause, own: spent.filter((extra) => sameCause(extra, cause)) }))
      .filter(({ cause, own }) => own.length < left && (unused.includes(cause.kind) || unused.length < left))
      .filter(({ own }) => now >= (own.at(-1)?.at ?? 0) + minGap * 2 ** own.filter(({ clean }) => clean).length)
      .sort((a, b) => a.own.length - b.own.length)[0]?.cause;
  }
}

/** A canary state in format 1 may know its strike only by the run that is to confirm it. */
function strikeOf({ strike, followUp }: CanaryState): CanaryState['strike'] {
  return strike ?? (followUp?.trigger === 'confirm' ? { confirmAt: followUp.at, triggered: false } : undefined);
}

/** The canary state was written by a clock that ran ahead, so none of its times can be waited for. */
export function isFromTheFuture({ sittingAt, last, current }: CanaryState, now: number): boolean {
  const finishedAt = current ? current.startedAt : last && Date.parse(last.finishedAt);
  return isAhead(Math.max(sittingAt ?? 0, finishedAt ?? 0), now);
}

/** The canary state without the times that a wrong clock left in it. The run that begins now confirms any strike. */
function rewound(canaryState: CanaryState, now: number): CanaryState {
  return {
    ...canaryState,
    rewoundAt: now,
    settledAt: Math.min(canaryState.settledAt ?? now, now),
    followUp: undefined,
    strike: strikeOf(canaryState) && { confirmAt: now, triggered: false },
    probing: undefined,
    extraRuns: canaryState.extraRuns.filter(({ at }) => at <= now),
  };
}

/** The last run was applied, and then interrupted in the probes that follow it. */
export function awaitsItsProbes({ last, probing }: CanaryState, now: number): boolean {
  return probing?.tries === 0 && probing.startedAt === Date.parse(last?.finishedAt ?? '') && isRecent(probing, now);
}

function lastDay(extraRuns: CanaryState['extraRuns'], now: number): CanaryState['extraRuns'] {
  return extraRuns.filter(({ at }) => now - at < DAY_MS);
}

/** The canary state once a run has begun. A new pass answers every cause raised before it. */
export function begun(
  stored: CanaryState,
  id: string,
  { trigger, cause, pass }: Extract<Due, { kind: 'start' }>,
  haltsSeen: string[],
  now: number,
): CanaryState {
  const canaryState = isFromTheFuture(stored, now) ? rewound(stored, now) : stored;
  const own = pass ?? {
    tape: id,
    startedAt: now,
    haltsSeen,
    runs: 0,
    triggered: cause !== undefined || trigger === 'recheck',
  };
  // Traffic must not halt a model that would have lived through the same trouble idle. A person's run always counts.
  const strike = strikeOf(canaryState);
  const tooSoon = strike && now < strike.confirmAt && trigger !== 'manual' && (own.triggered || strike.triggered);
  const current = { id, trigger, startedAt: now, sitting: { ...own, tooSoon } };
  if (pass) return { ...canaryState, current };
  const extraRuns = [
    ...lastDay(canaryState.extraRuns, now),
    ...(cause ? [{ ...cause, at: now, run: id, clean: false }] : []),
  ];
  return { ...canaryState, current, sittingAt: now, settledAt: canaryState.settledAt ?? now, raised: [], extraRuns };
}
