import { type Static, Type } from '@sinclair/typebox';
import { OneOf, OrNull, Public, Time } from '../json/shapes.ts';
import { RUN_VERDICTS } from '../models/decision.ts';
import { SHADOW_VERDICTS } from './assessment.ts';
import { Example } from './examples.ts';
import { Estimate } from './intervals.ts';

const count = (description: string) => Type.Integer({ description });
const Summary = Public(Type.Array(Type.String(), { description: 'The answer in plain sentences, the main one first' }));
const Codes = Public(
  Type.Record(Type.String(), Type.Integer(), {
    description: 'Replies by violation code, commonest first. For a viewer, a key that a model made up is `*`',
  }),
);
const Pace = Type.Object({
  latencyMs: OrNull(Type.Number({ description: 'The mean of the calls that were answered' })),
  cost: Type.Number({ description: "Of those calls together, in the currency of the model's `price`" }),
  costPerCall: OrNull(Type.Number()),
});
export type Pace = Static<typeof Pace>;

export const CanaryFindings = Type.Object({
  model: Type.String(),
  runs: count('Canary runs that could not strike or halt it'),
  lastVerdict: OrNull(OneOf(RUN_VERDICTS)),
  halts: count('How many of those runs would have halted it'),
  lastHalt: Type.Optional(Type.Object({ at: Time, reason: Public(Type.String()) })),
  suspension: Type.Optional(Type.Object({ at: Time, reason: Public(Type.String()) })),
  disputed: Public(Type.Array(Type.String(), { description: "Fixtures whose floor the route's prompt disputes" })),
});
export type CanaryFindings = Static<typeof CanaryFindings>;

export const ShadowReport = Type.Object({
  verdict: OneOf(SHADOW_VERDICTS),
  summary: Summary,
  asked: count('Calls that have ended, faults included'),
  faults: count('Calls that it did not answer'),
  skipped: count('Sampled requests that it could not take, or had no room for'),
  violations: count('Replies that broke the contract or refused'),
  liveViolations: count("The same for the route's own models, on the requests that the shadow answered"),
  codes: Codes,
  lower: count('Valid replies with a lower severity than the delivered one'),
  same: count('With the same severity or label'),
  higher: count('With a higher severity'),
  different: count('With another label, under a contract with no severity'),
  findings: count('Compared pairs in which either reply is above the lowest severity'),
  agreedSevere: count('Pairs in which both have the highest severity'),
  extraViolations: Estimate,
  netLower: Type.Optional(Estimate),
  otherLabel: Type.Optional(Estimate),
  ...Pace.properties,
  canary: CanaryFindings,
  examples: Type.Array(Example),
});
export type ShadowReport = Static<typeof ShadowReport>;

export const Report = Type.Object({
  route: Type.String(),
  mode: OneOf(['enforce', 'observe']),
  since: Time,
  summary: Summary,
  enoughData: Type.Boolean(),
  requests: Type.Integer(),
  observed: count('Of the requests, those that came while the route was observing'),
  earlier: count('Requests under another contract, which are left out'),
  delivered: count('Requests that enforcing delivered, or would have'),
  held: count('That it held, or would have'),
  retried: count('Whose reply it would have taken for a fault, and asked again'),
  refused: count('That it answered with an error, or would have'),
  holdRate: Estimate,
  reasons: Type.Record(Type.String(), Type.Integer(), { description: 'The holds by reason' }),
  codes: Codes,
  examples: Type.Array(Example),
  canary: Type.Array(CanaryFindings, { description: 'What would have been halted, for each model that was observed' }),
  live: Type.Optional({ ...Pace, description: "The route's own models, beside its shadows" }),
  shadow: Type.Record(Type.String(), ShadowReport, { description: 'By model' }),
});
export type Report = Static<typeof Report>;
