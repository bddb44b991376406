import { type Static, Type } from '@sinclair/typebox';
import { OneOf, Time } from '../json/shapes.ts';
import { Table } from '../store/table.ts';
import { RUN_VERDICTS, type RunVerdict } from './decision.ts';

export const ViolationRecord = Type.Object({ code: Type.String(), message: Type.String() });

export const Asked = Type.Object(
  {
    path: Type.Optional(Type.String()),
    text: Type.String({ description: 'Its diff or input, or the end of its recorded request' }),
  },
  { description: 'The fixture as it was when the model was asked. Kept for a miss' },
);
export type Asked = Static<typeof Asked>;

const FixtureVerdict = OneOf(['pass', 'below_floor', 'contract_failure', 'unanswered']);

export const Repeat = Type.Object({
  verdict: FixtureVerdict,
  severity: Type.Optional(Type.String()),
  fault: Type.Optional(Type.String()),
  reply: Type.Optional(Type.String()),
});
export type Repeat = Static<typeof Repeat>;

export const FixtureResult = Type.Object({
  route: Type.String(),
  fixture: Type.String(),
  advisory: Type.Boolean({ description: 'Reported, but unable to strike or halt' }),
  observed: Type.Optional(
    Type.Boolean({ description: 'On an observing route, or of a shadow: it cannot strike or halt' }),
  ),
  verdict: FixtureVerdict,
  repeats: Type.Optional(Type.Array(Repeat, { description: 'The answers when a missed fixture was asked again' })),
  forgiven: Type.Optional(Type.Boolean({ description: 'A recheck found the miss a fluke, so it counts as a pass' })),
  disputed: Type.Optional(
    Type.Boolean({ description: "Below its floor under the route's own prompt, but not under the floor's rubric" }),
  ),
  floor: Type.Optional(Type.String()),
  severity: Type.Optional(Type.String()),
  warnings: Type.Array(OneOf(['above_ceiling', 'fenced'])),
  violations: Type.Array(ViolationRecord),
  fault: Type.Optional(Type.String({ description: 'Why it went unanswered' })),
  asked: Type.Optional(Asked),
  reply: Type.Optional(Type.String()),
  latencyMs: Type.Number(),
  inputTokens: Type.Number(),
  outputTokens: Type.Number(),
  cost: Type.Number(),
});
export type FixtureResult = Static<typeof FixtureResult>;

export const TRIGGER_KINDS = ['violation', 'fingerprint', 'drift'] as const;
export type TriggerKind = (typeof TRIGGER_KINDS)[number];

export const Trigger = OneOf(['first', 'schedule', 'manual', 'confirm', 'ask_again', 'recheck', ...TRIGGER_KINDS]);
export type Trigger = Static<typeof Trigger>;

export const RunSummary = Type.Object({
  id: Type.String(),
  trigger: Trigger,
  startedAt: Time,
  finishedAt: Time,
  verdict: OneOf(RUN_VERDICTS),
  passed: Type.Integer(),
  contractFailures: Type.Integer(),
  directionFailures: Type.Integer({ description: 'Severities below their floor' }),
  errors: Type.Integer({ description: 'Fixtures left unanswered' }),
  fault: Type.Optional(Type.String({ description: 'Why, for the first of those' })),
  forgiven: Type.Optional(Type.Integer({ description: 'Misses that a recheck forgave. They are counted in `passed`' })),
  disputed: Type.Optional(
    Type.Integer({ description: "Floors that a route's prompt disputes. They are counted in `errors`" }),
  ),
});
export type RunSummary = Static<typeof RunSummary>;

export const Run = Type.Object({
  ...RunSummary.properties,
  results: Type.Array(FixtureResult),
  unserved: Type.Optional(
    Type.Boolean({ description: 'It failed under a configuration that no gateway has served, and barred only that' }),
  ),
});
export type Run = Static<typeof Run>;

export const Halt = Type.Object({
  id: Type.String(),
  model: Type.String({ description: 'The name that it had when it was halted' }),
  endpoint: Type.String({ description: 'A hash of its endpoint and id' }),
  at: Time,
  cause: OneOf(['below_floor', 'strikes', 'manual', 'drift']),
  route: Type.Optional(Type.String({ description: 'Set for a suspension: the one route that it covers' })),
  reason: Type.String(),
  by: Type.Optional(Type.String({ description: 'The admin, for a halt by hand' })),
  lastCleanRun: Type.Optional(Time),
  evidence: Type.Array(FixtureResult),
  widenedAt: Type.Optional({ ...Time, description: 'When it last stopped a further route, one with `halts: own`' }),
  missed: Type.Optional(
    Type.Array(Type.Pick(FixtureResult, ['route', 'fixture']), {
      description: 'A route with `halts: own` obeys the halt only if it is named here. If absent, every route does',
    }),
  ),
});
export type Halt = Static<typeof Halt>;

export const ProbeStatus = OneOf(['PASS', 'FAIL', 'UNKNOWN']);
const ProbeResult = Type.Object({
  status: ProbeStatus,
  reason: Type.Optional(Type.String()),
  slowestMs: Type.Number(),
  fences: Type.Integer({ description: 'Replies that came in a fence: a warning' }),
});
export type ProbeResult = Static<typeof ProbeResult>;

export const ProbeReport = Type.Object({
  at: Time,
  version: Type.Integer(),
  results: Type.Object({ json: ProbeResult, negative: ProbeResult, echo: ProbeResult }),
});
export type ProbeReport = Static<typeof ProbeReport>;

/** A binding's stored standing. Whether it is halted comes from the halts, which outlive any binding. */
export interface BindingState {
  proven: boolean;
  weight: number;
  strikes: number;
  /** `haltsSeen` are the halts that stood when that run started: promotion compares these, not the replicas' clocks. */
  conclusive?: { verdict: RunVerdict; haltsSeen: string[] };
  lastCleanRun?: string;
  /** False while its standing comes only from a time when the route had no fixtures. */
  answered?: boolean;
  /** By `RouteBinding.questions.all`: how each configuration that never served failed here. */
  barred?: Record<string, RunVerdict>;
  /** The id of its last promotion. */
  promotion?: string;
  /** Set while its latest run here was only observed, with the strikes that enforcing would have given. */
  observed?: { strikes: number } | undefined;
}

/** By `RouteBinding.key`. */
export const bindingStates = new Table<BindingState>('seats');
/** By `Upstream.probeKey`. */
export const probeReports = new Table<ProbeReport>('probe-reports');
export const runsOf = (model: string): Table<Run> => new Table(`runs:${model}`);
