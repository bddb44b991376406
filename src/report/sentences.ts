import type { HoldReason } from '../queue/item.ts';
import { ENOUGH_REQUESTS, MARGINS, type ShadowVerdict } from './assessment.ts';
import type { Estimate } from './intervals.ts';
import type { CanaryFindings, Pace, Report, ShadowReport } from './schema.ts';

// A viewer reads these, so they hold only counts and names from the configuration.

const REASONS: Record<HoldReason, string> = {
  violation: 'broke the contract',
  refusal: 'had a refusal for a reply',
  rejected: 'had been rejected by every model',
  no_eligible_model: 'had no model that may serve',
  unreachable: 'met an outage',
  client_gone: 'lost their client',
};

const whole = (n: number): string => n.toLocaleString('en');
const some = (n: number, one: string, many = `${one}s`): string => `${whole(n)} ${n === 1 ? one : many}`;
const short = (n: number): string => n.toLocaleString('en', { maximumSignificantDigits: 2 });
const percent = (share: number): string => (share > 0.995 && share < 1 ? '>99%' : `${short(share * 100)}%`);
const points = (share: number): string => `${share > 0 ? '+' : ''}${short(share * 100)}`;
const rate = ({ value, low, high }: Estimate): string =>
  `${percent(value)}; 95% interval ${percent(low)} to ${percent(high)}`;
const gap = ({ value, low, high }: Estimate): string =>
  `${points(value)} points; 95% interval ${points(low)} to ${points(high)}`;
const duration = (ms: number): string => (ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);
const present = (sentences: (string | false | undefined)[]): string[] => sentences.flatMap((each) => each || []);

function holds({ requests, observed, held, holdRate }: Omit<Report, 'summary'>): string {
  if (requests === 0) return 'Too little data: this route has had no request in this period.';
  const verb = observed === 0 ? 'held' : observed === requests ? 'would have held' : 'held or would have held';
  return `Enforcing ${verb} ${whole(held)} of ${some(requests, 'request')} (${rate(holdRate)}).`;
}

function canarySentences({
  model,
  runs,
  lastVerdict,
  halts,
  lastHalt,
  suspension,
  disputed,
}: CanaryFindings): string[] {
  const outcome = (): string => {
    if (runs === 0) return `${model} has had no canary run in this period.`;
    const latest = {
      clean: 'Its latest run was clean.',
      inconclusive: 'Its latest run left fixtures unanswered.',
      contract_failure: 'It broke the contract in its latest run, so enforcing would give it no traffic.',
      below_floor: 'It missed a floor in its latest run, so enforcing would give it no traffic.',
    }[lastVerdict ?? 'inconclusive'];
    const halted = `${model} would have been halted in ${whole(halts)} of ${some(runs, 'canary run')}.`;
    return present([halted, lastHalt?.reason, latest]).join(' ');
  };
  return present([
    outcome(),
    suspension && `${model} would have been suspended. ${suspension.reason}`,
    disputed.length > 0 && `This route's prompt disputes the floor of ${disputed.join(', ')}.`,
  ]);
}

/** What would enforcing have done? */
export function routeSummary(report: Omit<Report, 'summary'>): string[] {
  const { requests, observed, enoughData, reasons, retried, refused, earlier, canary } = report;
  const why = Object.entries(reasons).map(([reason, n]) => `${whole(n)} ${REASONS[reason as HoldReason]}`);
  const sentences = present([
    holds(report),
    requests > 0 && !enoughData && `That is too little data to go by: wait for ${ENOUGH_REQUESTS} requests or more.`,
    why.length > 0 && `Of those held, ${new Intl.ListFormat('en').format(why)}.`,
    retried > 0 &&
      `It would have asked again for ${some(retried, 'reply', 'replies')} that came cut or unreadable, and held any that no model then answered.`,
    refused > 0 &&
      `${some(refused, 'request')} ${observed === 0 ? 'ended' : 'would have ended'} in an error that is no hold.`,
    earlier > 0 && `This leaves out ${some(earlier, 'request')} judged under another contract.`,
    ...canary.flatMap(canarySentences),
  ]);
  return [...new Set(sentences)];
}

function answer(model: string, { verdict, netLower, otherLabel }: Omit<ShadowReport, 'summary'>): string {
  const alike = netLower || otherLabel ? '' : ', as far as the contract goes: it has no severity or label to compare';
  const answers: Record<ShadowVerdict, string> = {
    as_good: `Yes: ${model} is as good as this route's models on this traffic${alike}.`,
    worse: `No: ${model} is worse than this route's models on this traffic.`,
    fails_fixtures: `No: ${model} failed its latest canary run.`,
    rates_higher: `${model} gives higher severities. Read the examples to see whether it finds more or raises false alarms.`,
    differs: `${model} often gives another label. Read the examples to see which is right.`,
    too_little_data: `Too little data to say whether ${model} is as good as this route's models.`,
  };
  return answers[verdict];
}

function stillOpen({ extraViolations, netLower, otherLabel }: Omit<ShadowReport, 'summary'>): string {
  const open = present([
    extraViolations.high > MARGINS.violations && `${points(MARGINS.violations)} points of violations`,
    netLower && netLower.high > MARGINS.findings && `${points(MARGINS.findings)} points of findings rated lower`,
    otherLabel && otherLabel.high > MARGINS.labels && `${percent(MARGINS.labels)} of other labels`,
  ]);
  return `A yes needs enough requests to rule out ${open.join(' and ')}.`;
}

function pace(own: Pace, live: Pace | undefined): string | undefined {
  if (own.latencyMs === null || !live || live.latencyMs === null) return undefined;
  const priced = own.costPerCall && live.costPerCall;
  const cost = priced ? `, and cost ${short(own.costPerCall ?? 0)} against ${short(live.costPerCall ?? 0)}` : '';
  return `Its mean call took ${duration(own.latencyMs)} against ${duration(live.latencyMs)}${cost}.`;
}

/** Is the candidate as good as the models that we have? */
export function shadowSummary(model: string, shadow: Omit<ShadowReport, 'summary'>, live: Pace | undefined): string[] {
  const { asked, faults, skipped, violations, liveViolations, lower, same, higher, different, findings } = shadow;
  const { verdict, extraViolations, netLower, otherLabel, canary } = shadow;
  const answered = asked - faults;
  return present([
    answer(model, shadow),
    asked === 0 && 'No call to it has ended yet.',
    answered > 0 &&
      `It broke the contract on ${whole(violations)} of ${some(answered, 'request')}, and the route's models on ${whole(liveViolations)} (${gap(extraViolations)}).`,
    netLower &&
      findings > 0 &&
      `Of ${some(findings, 'request')} where either found something, it rated ${whole(lower)} lower and ${whole(higher)} higher (net lower: ${gap(netLower)}).`,
    netLower && findings === 0 && same > 0 && `Neither found anything in the ${some(same, 'request')} compared.`,
    otherLabel &&
      same + different > 0 &&
      `It gave another label to ${whole(different)} of ${some(same + different, 'request')} (${rate(otherLabel)}).`,
    verdict === 'too_little_data' && stillOpen(shadow),
    faults > 0 && `${whole(faults)} of its ${some(asked, 'call')} failed, which counts neither for it nor against it.`,
    skipped > 0 &&
      `It was not asked ${some(skipped, 'sampled request')}: it was behind, rate-limited or halted, or could not take them.`,
    pace(shadow, live),
    ...(canary.runs > 0 ? canarySentences(canary) : []),
  ]);
}
