import { EventEmitter } from 'node:events';
import { createSender } from '../alerts/sender.ts';
import { Canary } from '../canary/canary.ts';
import { PROBE_VERSION } from '../canary/probes.ts';
import type { Config } from '../config/types.ts';
import { Affinity } from '../gateway/affinity.ts';
import { Latencies } from '../gateway/cross-check.ts';
import type { Events } from '../gateway/events.ts';
import { Rejections } from '../gateway/rejections.ts';
import { Router } from '../gateway/routing.ts';
import type { Gateway } from '../gateway/types.ts';
import type { Run } from '../models/records.ts';
import { Registry } from '../models/registry.ts';
import { buildUpstreams, type Upstream } from '../models/upstreams.ts';
import { DriftMonitor } from '../monitor/drift-monitor.ts';
import { UnheardSampler } from '../monitor/unheard.ts';
import { recordReports } from '../report/recorder.ts';
import { Shadows } from '../report/shadows.ts';
import { createCaller } from '../upstream/call.ts';
import { meterClients } from './client-usage.ts';
import { deferred } from './deferred-events.ts';
import { logError } from './log-error.ts';
import type { Resources } from './resources.ts';
import { captureFixtures, countMetrics, logRequests, raiseAlerts, recordUsage } from './subscriptions.ts';

/** The product for one configuration. A reload makes another, and requests under way finish on the one that they began on. */
export interface App extends Resources, Gateway {
  router: Router;
  canary: Canary;
  drift: DriftMonitor;
  unheard: UnheardSampler;
  shadows: Shadows;
  sender: ReturnType<typeof createSender>;
}

/** `onUrgent` is called when live traffic has shown something that should not wait for the next tick. */
export function assemble(config: Config, resources: Resources, onUrgent: () => Promise<void>): App {
  const { store, dispatcher, metrics, log, now } = resources;
  const registry = new Registry(buildUpstreams(config, PROBE_VERSION, resources.health), resources);
  const callModel = createCaller(dispatcher, config);
  const drift = new DriftMonitor(config.routes.values(), { store, registry, memory: resources.memory, now, onUrgent });
  const events: Events = new EventEmitter();
  const bookkeeping = deferred(events, (error) => logError(resources.log, 'bookkeeping', error));
  for (const subscribe of [logRequests, countMetrics, recordUsage, meterClients, raiseAlerts])
    subscribe(bookkeeping, resources);
  captureFixtures(events, resources);
  drift.subscribe(events);
  resources.tracing?.subscribe(events);
  const shadows = new Shadows({
    ...resources,
    config,
    registry,
    events,
    callModel: createCaller(dispatcher, config),
    onError: (error) => logError(log, 'shadow', error),
  });
  recordReports(bookkeeping, resources.reports, shadows);
  const onRun = (upstream: Upstream, { results: _, ...run }: Run): void => {
    const model = upstream.model.name;
    events.emit('run', { model: upstream.model, run });
    metrics.runs.inc({ model, trigger: run.trigger, verdict: run.verdict });
    log[run.verdict === 'clean' || run.errors + run.contractFailures + run.directionFailures === 0 ? 'info' : 'warn'](
      { model, ...run },
      'canary run applied',
    );
  };
  return {
    ...resources,
    config,
    registry,
    drift,
    shadows,
    latencies: new Latencies(events),
    unheard: new UnheardSampler({
      config,
      store,
      callModel,
      events,
      now,
      onError: (error) => logError(log, 'unheard', error),
    }),
    router: new Router(config.routes),
    affinity: new Affinity(resources),
    rejections: new Rejections(now),
    callModel,
    events,
    canary: new Canary({
      config: config.canary,
      routes: [...config.routes.values()],
      store,
      registry,
      callModel: async (call) => {
        const outcome = await callModel(call);
        events.emit('call', { context: undefined, model: call.model, purpose: 'canary', outcome });
        return outcome;
      },
      now,
      onRun,
    }),
    sender: createSender({ store, sinks: config.alerts, publicUrl: config.publicUrl, dispatcher, log, now }),
  };
}
