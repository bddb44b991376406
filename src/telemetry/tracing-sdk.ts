import type { Tracer } from '@opentelemetry/api';
import { setGlobalErrorHandler } from '@opentelemetry/core';
import { OTLPTraceExporter as JsonExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { OTLPTraceExporter as ProtobufExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import { BasicTracerProvider, BatchSpanProcessor } from '@opentelemetry/sdk-trace-base';
import type { Log } from './log.ts';

const WARN_EVERY_MS = 60_000;

/** The SDK reads the endpoint, headers, sampler, batching and resource from the process's `OTEL_*` variables itself. */
export function startSdk(json: boolean, version: string, log: Log): { tracer: Tracer; close(): Promise<void> } {
  let warnedAt = Number.NEGATIVE_INFINITY;
  const warn = (error: unknown): void => {
    if (performance.now() - warnedAt < WARN_EVERY_MS) return;
    warnedAt = performance.now();
    log.warn({ cause: String(error) }, 'spans could not be exported');
  };
  setGlobalErrorHandler(warn);
  const provider = new BasicTracerProvider({
    resource: defaultResource()
      .merge(resourceFromAttributes({ 'service.name': 'canarygate', 'service.version': version }))
      .merge(detectResources({ detectors: [envDetector] })),
    spanProcessors: [new BatchSpanProcessor(json ? new JsonExporter() : new ProtobufExporter())],
  });
  return { tracer: provider.getTracer('canarygate', version), close: () => provider.shutdown().catch(warn) };
}
