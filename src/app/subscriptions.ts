import { raiseCondition } from '../alerts/events.ts';
import { highest } from '../contract/severity.ts';
import { resultOf } from '../gateway/cross-check.ts';
import type { Ended, Events } from '../gateway/events.ts';
import type { Delivered, Result } from '../gateway/types.ts';
import { queueUsage } from '../queue/reading.ts';
import { spendOn } from '../usage/stats.ts';
import { logError } from './log-error.ts';
import type { Resources } from './resources.ts';

const ALERT_QUIET_MS = 3_600_000;
/** How often one process asks the store to raise the same condition. */
const LOCAL_QUIET_MS = 10_000;
const PATH_CHARS = 500;
const ENDINGS = ['delivered', 'held', 'refused'] as const;

/** The name of a delivered reply's highest severity, and the file that it is about. */
function findingOf({ context, result }: Ended<Delivered>): { severity: string | undefined; path: string | undefined } {
  const { level, path } = highest(result.pass?.answers ?? []) ?? {};
  return { severity: level === undefined ? undefined : context.route.contract?.levels[level], path };
}

export function logRequests(events: Events, { log }: Pick<Resources, 'log'>): void {
  const write = (
    { context: { id, route, client, ref, providerRequestId }, result, seconds }: Ended<Result>,
    more: object,
  ): void => {
    const fields = {
      requestId: id,
      route: route.name,
      client,
      ref,
      providerRequestId,
      ...more,
      ms: Math.round(seconds * 1000),
    };
    log[result.kind === 'delivered' ? 'info' : 'warn'](fields, result.kind);
  };
  events.on('delivered', (ended) => write(ended, { model: ended.result.model }));
  events.on('held', (ended) => write(ended, { reason: ended.result.reason, queueId: ended.result.queueId }));
  events.on('refused', (ended) => write(ended, { code: ended.result.code, cause: ended.result.cause }));
}

export function countMetrics(events: Events, { metrics }: Pick<Resources, 'metrics'>): void {
  events.on('call', ({ model: asked, purpose, outcome }) => {
    const model = asked.name;
    const { inputTokens, outputTokens, cost } = spendOn(asked, outcome);
    metrics.callTimes.observe({ model, purpose }, outcome.latencyMs / 1000);
    metrics.tokens.inc({ model, purpose, direction: 'input' }, inputTokens);
    metrics.tokens.inc({ model, purpose, direction: 'output' }, outputTokens);
    metrics.cost.inc({ model, purpose }, cost);
    if (outcome.kind === 'fault') metrics.faults.inc({ model, code: outcome.fault.code });
  });
  events.on('judged', ({ upstream, verdict }) => {
    if (verdict.kind !== 'pass') metrics.violations.inc({ model: upstream.model.name });
    else if (verdict.stepViolations) metrics.badSteps.inc({ model: upstream.model.name });
  });
  events.on('compared', (comparison) => {
    const labels = { model: comparison.own.upstream.model.name, route: comparison.context.route.name };
    if (comparison.kind === 'cross_check') metrics.crossChecks.inc({ ...labels, second: resultOf(comparison) });
  });
  for (const outcome of ENDINGS)
    events.on(outcome, ({ context, seconds }: Ended<Result>) => {
      metrics.requests.inc({ route: context.route.name, outcome });
      metrics.requestTimes.observe({ route: context.route.name }, seconds);
    });
  events.on('delivered', (ended) => {
    const { upstream, model, pass } = ended.result;
    if (!upstream) return;
    const { severity } = findingOf(ended);
    metrics.deliveries.inc({ model });
    if (pass && pass.judged !== 'payload') metrics.unjudged.inc({ route: ended.context.route.name, kind: pass.judged });
    if (pass?.fenced) metrics.fences.inc({ model });
    if (severity !== undefined) metrics.severities.inc({ model, route: ended.context.route.name, severity });
  });
  events.on('held', ({ context, result }) => metrics.holds.inc({ route: context.route.name, reason: result.reason }));
  events.on('refused', ({ result }) => metrics.refusals.inc({ code: result.code }));
}

export function recordUsage(events: Events, deps: Pick<Resources, 'ledger' | 'usageStats' | 'recent' | 'now'>): void {
  const { ledger, usageStats, recent, now } = deps;
  events.on('call', ({ model, purpose, outcome }) => usageStats.called(model, purpose, outcome));
  events.on('judged', ({ upstream, verdict }) => {
    if (verdict.kind !== 'pass') usageStats.held(upstream.model.name);
    else if (verdict.stepViolations) usageStats.count(upstream.model.name, 'badSteps');
  });
  for (const outcome of ENDINGS)
    events.on(outcome, ({ context }: Ended<Result>) => usageStats.ended(context.route.name, outcome));
  events.on('delivered', (ended) => {
    const { id, client, route, ref } = ended.context;
    const { upstream, model, pass } = ended.result;
    recent.delivered();
    if (!upstream) return;
    const { severity, path } = findingOf(ended);
    const file = path?.slice(0, PATH_CHARS) ?? null;
    ledger.record(upstream.endpoint, [now(), id, client, route.name, model, severity ?? null, file, ref ?? null]);
    if (pass && pass.judged !== 'payload') usageStats.count(model, pass.judged === 'step' ? 'steps' : 'unchecked');
    usageStats.delivered(model, route.name, severity, pass?.fenced ?? false);
  });
  events.on('held', () => recent.wasHeld(now()));
  events.on('refused', ({ result }) => {
    if (result.code === 'store_unavailable' && result.cause) recent.holdRefused(now());
  });
}

/** Alerts on what only a person can mend: a provider's account, or a full queue. */
export function raiseAlerts(events: Events, { store, log, now }: Pick<Resources, 'store' | 'log' | 'now'>): void {
  const lastAt = new Map<string, number>();
  const raise = (key: string, describe: () => Promise<Parameters<typeof raiseCondition>[2]>): void => {
    if (Math.abs(now() - (lastAt.get(key) ?? 0)) < LOCAL_QUIET_MS) return;
    lastAt.set(key, now());
    describe()
      .then((event) => raiseCondition(store, key, event, now(), ALERT_QUIET_MS))
      .catch((error: unknown) => logError(log, key, error));
  };
  events.on('call', ({ model, outcome }) => {
    const problem = outcome.kind === 'fault' && outcome.fault.code;
    if (problem !== 'bad_key' && problem !== 'no_credit' && problem !== 'bad_endpoint') return;
    const provider = model.provider.name;
    raise(`provider ${provider} ${problem}`, async () => ({ type: 'provider_account', provider, problem }));
  });
  events.on('refused', ({ result }) => {
    if (result.code === 'queue_full')
      raise('queue-full', async () => ({ type: 'queue_full', open: (await queueUsage(store)).open }));
  });
}

export function captureFixtures(events: Events, { captures, log }: Pick<Resources, 'captures' | 'log'>): void {
  events.on('arrived', ({ route, request }) => {
    captures.offer(route.name, request)?.catch((error: unknown) => logError(log, 'capture', error));
  });
}
