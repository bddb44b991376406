import { type Static, Type } from '@sinclair/typebox';
import { OneOf, OrNull, Time } from '../json/shapes.ts';
import { Halt, ProbeReport, ProbeStatus, RunSummary, Trigger } from '../models/records.ts';
import { SuspensionState } from '../models/suspension.ts';
import { Requests, Traffic } from '../usage/traffic.ts';

export const MODEL_STATUSES = ['active', 'unproven', 'suspended', 'halted'] as const;

const Standing = { status: OneOf(MODEL_STATUSES), weight: Type.Integer(), strikes: Type.Integer() };

export const ModelState = Type.Object({
  ...Standing,
  halted: Type.Boolean(),
  halt: OrNull(Type.Pick(Halt, ['at', 'cause', 'reason'])),
  suspensions: Type.Array(SuspensionState),
  objection: OrNull(Type.String({ description: 'Why a promotion would need `force` now' })),
  sameEndpoint: Type.Array(Type.String(), { description: 'Its other names, which are halted and promoted with it' }),
  routes: Type.Record(Type.String(), Type.Object({ ...Standing, suspended: Type.Boolean() }), {
    description: 'Its standing on each route',
  }),
  runs: Type.Integer(),
  lastRun: OrNull(Time),
  lastResult: OrNull(RunSummary),
  running: OrNull(Type.Object({ trigger: Trigger, startedAt: Time, done: Type.Integer(), total: Type.Integer() })),
  nextRun: OrNull(Time),
  overdue: Type.Boolean(),
  waivedFixtures: Type.Array(Type.String()),
  probes: Type.Object({ json: ProbeStatus, negative: ProbeStatus, echo: ProbeStatus }),
  probeReport: OrNull(ProbeReport),
  circuit: OneOf(['closed', 'open']),
  traffic: Type.Object({ lastDay: Traffic, total: Traffic }),
});
export type ModelState = Static<typeof ModelState>;

export const RouteState = Type.Object({
  eligible: Type.Array(Type.String(), { description: 'Who could take a request now, fallbacks included' }),
  ineligible: Type.Record(Type.String(), Type.String(), { description: 'Why each of the others could not' }),
  models: Type.Array(Type.String()),
  fallback: Type.Array(Type.String()),
  contract: Type.String(),
  mode: OneOf(['enforce', 'observe']),
  shadow: Type.Array(Type.String(), { description: 'Models whose replies are compared and never delivered' }),
  levels: Type.Array(Type.String(), { description: "The contract's severities, lowest first" }),
  job: OrNull(Type.String()),
  lastDay: Requests,
});
export type RouteState = Static<typeof RouteState>;

export const State = Type.Object({
  status: OneOf(['ok', 'degraded', 'down']),
  reasons: Type.Array(Type.String(), { description: 'Why the status is not ok' }),
  store: Type.Object({ kind: OneOf(['redis', 'embedded']), warnings: Type.Array(Type.String()) }),
  models: Type.Record(Type.String(), ModelState),
  routes: Type.Record(Type.String(), RouteState),
  queue: Type.Object({ open: Type.Integer(), fill: Type.Number({ description: 'The share of its cap that is used' }) }),
});
export type State = Static<typeof State>;
