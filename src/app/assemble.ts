import { createSender } from '../alerts/sender.ts';
import { Canary } from '../canary/canary.ts';
import { PROBE_VERSION } from '../canary/probes.ts';
import type { Config } from '../config/types.ts';
import { Router } from '../gateway/routing.ts';
import type { Gateway } from '../gateway/types.ts';
import type { Run } from '../models/records.ts';
import { Registry } from '../models/registry.ts';
import { buildUpstreams, type Upstream } from '../models/upstreams.ts';
import { DriftMonitor } from '../monitor/drift-monitor.ts';
import { createCaller } from '../upstream/call.ts';
import { accounted, createObserver } from './observer.ts';
import type { Resources } from './resources.ts';

/** The product for one configuration. A reload makes another, and requests under way finish on the one that they began on. */
export interface App extends Resources, Gateway {
  router: Router;
  canary: Canary;
  watch: DriftMonitor;
  sender: ReturnType<typeof createSender>;
}

/** `onUrgent` is called when live traffic has shown something that should not wait for the next tick. */
export function assemble(config: Config, resources: Resources, onUrgent: () => void): App {
  const { store, dispatcher, metrics, log, now } = resources;
  const registry = new Registry(buildUpstreams(config, PROBE_VERSION, resources.health), resources);
  const callModel = createCaller(dispatcher, config);
  const watch = new DriftMonitor({ store, registry, now, onUrgent });
  const observer = createObserver(resources, watch);
  const callLive = accounted(callModel, 'live', resources);
  const onRun = ({ model: { name: model } }: Upstream, { results: _, ...run }: Run): void => {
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
    watch,
    router: new Router(config.routes),
    callModel: (call) =>
      callLive(call).then((outcome) => {
        if (outcome.kind === 'fault') watch.faulted(registry.upstreams.get(call.model.name) as Upstream, outcome.fault);
        return outcome;
      }),
    observer: {
      ...observer,
      arrived(context) {
        observer.arrived(context);
        watch.arrived(context.route, context.request);
      },
    },
    canary: new Canary({
      config: config.canary,
      routes: [...config.routes.values()],
      store,
      registry,
      callModel: accounted(callModel, 'canary', resources),
      now,
      onRun,
    }),
    sender: createSender({ store, sinks: config.alerts, publicUrl: config.publicUrl, dispatcher, log, now }),
  };
}
