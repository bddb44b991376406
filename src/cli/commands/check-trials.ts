import type { Dispatcher } from 'undici';
import { sendTest } from '../../alerts/trial.ts';
import { PROBE_VERSION } from '../../canary/probes.ts';
import type { AlertSink, Config, Model } from '../../config/types.ts';
import { buildUpstreams, type Upstream } from '../../models/upstreams.ts';
import { requestOf } from '../../protocol/request.ts';
import { openStore } from '../../store/open.ts';
import { StoreUnavailable } from '../../store/store.ts';
import { silentLog } from '../../telemetry/log.ts';
import { createCaller } from '../../upstream/call.ts';
import { createDispatcher } from '../../upstream/dispatcher.ts';
import { UpstreamHealth } from '../../upstream/health.ts';
import type { CallModel } from '../../upstream/types.ts';
import { aside } from '../output/terminal.ts';
import { disputable, tryFloors } from './check-floors.ts';

export interface Finding {
  subject: string;
  ok: boolean;
  /** Worth reading, though nothing failed. */
  warning?: boolean;
  detail: string;
}

/** The checks that reach outside the process. */
export interface Trials {
  providers?: boolean;
  alerts?: boolean;
  store?: boolean;
}

type Result = Omit<Finding, 'subject'>;

/** With no token limit: providers disagree on that field's name, and a reasoning model would spend it all on thinking. */
const GREETING = { user: 'Reply with the one word: ready' };

/** A 404 does not say which of the two is wrong, so this shows both. The query may hold a key, and is left out. */
function whatWasAsked({ id, provider }: Model): string {
  const { origin, pathname } = new URL(provider.baseUrl);
  const hint = /\/v\d/.test(pathname) ? '' : ' Most base URLs end in /v1.';
  return `It was asked for "${id}" at ${origin}${pathname}.${hint}`;
}

async function tryModel({ model, probeProtocol: protocol }: Upstream, callModel: CallModel): Promise<Result> {
  const outcome = await callModel({ model, request: requestOf(protocol, protocol.build(GREETING)) });
  if (outcome.kind !== 'fault')
    return { ok: true, detail: `${model.provider.name} answered in ${Math.round(outcome.latencyMs)} ms` };
  const { code, summary, detail } = outcome.fault;
  const said = detail ? `${summary}: ${detail}` : summary;
  return { ok: false, detail: code === 'bad_endpoint' ? `${said.replace(/\.$/, '')}. ${whatWasAsked(model)}` : said };
}

async function tryAlert(sink: AlertSink | undefined, dispatcher: Dispatcher): Promise<Result> {
  const problem = sink ? await sendTest(sink, dispatcher) : 'None is configured, so nobody would hear of a halt.';
  return { ok: problem === undefined, detail: problem ?? 'the test alert was accepted' };
}

async function tryStore(config: Config): Promise<Result> {
  try {
    const store = await openStore(config.store, silentLog);
    const warnings = await store.warnings().finally(() => store.close());
    return { ok: warnings.length === 0, detail: warnings.join(' ') || 'it answers' };
  } catch (error) {
    if (error instanceof StoreUnavailable) return { ok: false, detail: error.message };
    throw error;
  }
}

/** One at a time, as the canary calls a provider. */
export async function makeTrials(config: Config, { providers, alerts, store }: Trials): Promise<Finding[]> {
  const dispatcher = createDispatcher(config.proxy);
  const findings: Finding[] = [];
  const attempt = async (subject: string, trial: Promise<Result>): Promise<void> => {
    aside.status([[`Trying ${subject}…`]]);
    findings.push({ subject, ...(await trial) });
  };
  try {
    if (store) await attempt('store', tryStore(config));
    const callModel = createCaller(dispatcher, config);
    for (const upstream of providers ? buildUpstreams(config, PROBE_VERSION, new UpstreamHealth()).values() : []) {
      const { name } = upstream.model;
      await attempt(`model ${name}`, tryModel(upstream, callModel));
      if (!findings.at(-1)?.ok) continue;
      for (const binding of upstream.bindings.filter((each) => disputable(upstream, each).length > 0))
        await attempt(
          `floors of ${binding.route.name} for ${name}`,
          tryFloors(upstream, binding, { config, callModel }),
        );
    }
    if (alerts && config.alerts.length === 0) await attempt('alerts', tryAlert(undefined, dispatcher));
    for (const [index, sink] of alerts ? config.alerts.entries() : [])
      await attempt(`alerts[${index}] (${sink.type})`, tryAlert(sink, dispatcher));
    return findings;
  } finally {
    aside.status([]);
    await dispatcher.destroy();
  }
}
