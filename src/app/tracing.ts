import type { Events } from '../gateway/events.ts';
import type { Log } from '../telemetry/log.ts';
import { VERSION } from './version.ts';

export interface Tracing {
  subscribe(events: Events): void;
  /** Sends the spans that are left. */
  close(): Promise<void>;
}

const PROTOCOLS = ['http/protobuf', 'http/json'];
const CAPTURING = ['true', 'span_only', 'span_and_event'];

/** Undefined unless the standard variables ask for traces. The SDK is not even loaded until then. */
export async function openTracing(env: NodeJS.ProcessEnv, log: Log): Promise<Tracing | undefined> {
  const setting = (name: string): string | undefined => env[`OTEL_${name}`]?.trim().toLowerCase() || undefined;
  const otlp = (name: string): string | undefined =>
    setting(`EXPORTER_OTLP_TRACES_${name}`) ?? setting(`EXPORTER_OTLP_${name}`);
  const exporter = setting('TRACES_EXPORTER') ?? (otlp('ENDPOINT') ? 'otlp' : 'none');
  if (exporter === 'none' || setting('SDK_DISABLED') === 'true') return undefined;
  const protocol = otlp('PROTOCOL') ?? 'http/protobuf';
  // A platform may set these for every program that it runs, so they never keep the gateway from starting.
  if (!exporter.split(/\s*,\s*/).includes('otlp') || !PROTOCOLS.includes(protocol)) {
    log.warn({ exporter, protocol }, `tracing is off: it needs the exporter otlp, and ${PROTOCOLS.join(' or ')}`);
    return undefined;
  }
  const [{ startSdk }, { traceEvents }] = await Promise.all([
    import('../telemetry/tracing-sdk.ts'),
    import('./spans.ts'),
  ]);
  const { tracer, close } = startSdk(protocol === 'http/json', VERSION, log);
  const withContent = CAPTURING.includes(setting('INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT') ?? '');
  return { subscribe: (events) => traceEvents(events, tracer, withContent), close };
}
