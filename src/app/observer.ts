import { raiseCondition } from '../alerts/events.ts';
import type { Model } from '../config/types.ts';
import type { Observer } from '../gateway/types.ts';
import type { DriftMonitor } from '../monitor/drift-monitor.ts';
import { queueUsage } from '../queue/reading.ts';
import { logError } from '../telemetry/log-error.ts';
import type { CallModel, Outcome } from '../upstream/types.ts';
import type { Purpose } from '../usage/stats.ts';
import type { Resources } from './resources.ts';

const ALERT_QUIET_MS = 3_600_000;
/** How often one process troubles the store with the same standing condition. */
const LOCAL_QUIET_MS = 10_000;
const PATH_CHARS = 500;

/** Does background work for `key` unless it was begun a moment ago. */
function throttled({ now, log }: Resources): (key: string, work: () => Promise<void>) => void {
  const lastAt = new Map<string, number>();
  return (key, work) => {
    if (Math.abs(now() - (lastAt.get(key) ?? 0)) < LOCAL_QUIET_MS) return;
    lastAt.set(key, now());
    work().catch((error: unknown) => logError(log, key, error));
  };
}

/** Counts each call's time, tokens and cost, and alerts on a fault that only a person can mend. */
export function accounted(callModel: CallModel, purpose: Purpose, resources: Resources): CallModel {
  const { store, usageStats, metrics, now } = resources;
  const occasionally = throttled(resources);
  const account = (asked: Model, outcome: Outcome): Outcome => {
    const model = asked.name;
    usageStats.called(asked, purpose, outcome);
    metrics.calls.add(model, purpose, outcome.latencyMs / 1000);
    if (outcome.kind === 'fault') {
      const { code: problem } = outcome.fault;
      metrics.faults.inc({ model, code: problem });
      if (problem === 'bad_key' || problem === 'no_credit' || problem === 'bad_endpoint') {
        const provider = asked.provider.name;
        const key = `provider ${provider} ${problem}`;
        occasionally(key, () =>
          raiseCondition(store, key, { type: 'provider_account', provider, problem }, now(), ALERT_QUIET_MS),
        );
      }
    }
    return outcome;
  };
  return (call) => callModel(call).then((outcome) => account(call.model, outcome));
}

/** Tells the ledger, the tally and the drift watch of live traffic, off the request's path. */
export function createObserver(resources: Resources, watch: DriftMonitor): Observer {
  const { store, ledger, usageStats, captures, log, now } = resources;
  const occasionally = throttled(resources);
  const record: Observer['delivered'] = ({ id, route, client }, upstream, completion, pass) => {
    const model = upstream.model.name;
    const answer = pass?.answers.reduce((worst, next) => ((next.level ?? 0) > (worst.level ?? 0) ? next : worst));
    const severity = answer?.level === undefined ? undefined : route.contract?.levels[answer.level];
    ledger.record(upstream.endpoint, [
      now(),
      id,
      client,
      route.name,
      model,
      severity ?? null,
      answer?.path?.slice(0, PATH_CHARS) ?? null,
    ]);
    usageStats.delivered(model, route.name, severity, pass?.fenced ?? false);
    if (completion) watch.delivered(upstream, route, client, completion, answer?.level);
  };
  return {
    arrived({ route, request }) {
      captures.offer(route.name, request)?.catch((error: unknown) => logError(log, 'capture', error));
    },
    delivered(live, upstream, completion, pass) {
      // After the reply is sent, and before anything else is read.
      process.nextTick(record, live, upstream, completion, pass);
    },
    violated({ client }, upstream) {
      usageStats.held(upstream.model.name);
      watch.violated(upstream, client);
    },
    holdRefused() {
      resources.recent.holdRefused(now());
    },
    queueFull() {
      occasionally('queue-full', async () => {
        const { open } = await queueUsage(store);
        await raiseCondition(store, 'queue-full', { type: 'queue_full', open }, now(), ALERT_QUIET_MS);
      });
    },
  };
}
