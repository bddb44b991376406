import {
  type Attributes,
  type Context,
  type Link,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  SpanStatusCode,
  type Tracer,
  trace,
} from '@opentelemetry/api';
import { parseTraceParent } from '@opentelemetry/core';
import type { Ended, Events } from '../gateway/events.ts';
import type { RequestContext, Result } from '../gateway/types.ts';
import {
  callAttributes,
  contentAttributes,
  requestAttributes,
  resultAttributes,
  verdictAttributes,
} from './span-attributes.ts';

/** The SDK's own limit on a span's links. */
const MAX_LINKS = 128;

/** To the microsecond, which keeps a request's spans in order. */
const timeNow = (): number => performance.timeOrigin + performance.now();

function end(span: Span, attributes: Attributes, at = timeNow()): void {
  span.setAttributes(attributes);
  if (attributes['error.type'] !== undefined) span.setStatus({ code: SpanStatusCode.ERROR });
  span.end(at);
}

function clientContext({ traceparent }: RequestContext): Context {
  const parent = traceparent && parseTraceParent(traceparent);
  return parent ? trace.setSpanContext(ROOT_CONTEXT, { ...parent, isRemote: true }) : ROOT_CONTEXT;
}

/** A span for each request, with its calls and verdicts under it, and one for each of the canary's calls and runs. */
export function traceEvents(events: Events, tracer: Tracer, withContent: boolean): void {
  const requests = new WeakMap<RequestContext, Span>();
  /** By model: its latest calls, which its next run links to. */
  const canaryCalls = new Map<string, { link: Link; at: number }[]>();
  const parentOf = (context: RequestContext): Context => {
    const span = requests.get(context);
    return span ? trace.setSpan(ROOT_CONTEXT, span) : clientContext(context);
  };

  events.on('arrived', (context) => {
    const options = { kind: SpanKind.SERVER, startTime: timeNow(), attributes: requestAttributes(context) };
    const span = tracer.startSpan(`route ${context.route.name}`, options, clientContext(context));
    requests.set(context, span);
    // A provider's own spans then hang under this one. It is told of no trace that the client did not name.
    const { traceId, spanId } = span.spanContext();
    if (context.traceparent && span.isRecording()) context.traceparent = `00-${traceId}-${spanId}-01`;
  });

  events.on('call', ({ context, model, purpose, outcome, side }) => {
    if (side) return;
    const at = timeNow();
    const options = { kind: SpanKind.CLIENT, startTime: at - outcome.latencyMs };
    const span = tracer.startSpan(`chat ${model.id}`, options, context ? parentOf(context) : ROOT_CONTEXT);
    if (!span.isRecording()) return;
    if (context && withContent) span.setAttributes(contentAttributes(context.request, outcome));
    end(span, { ...callAttributes(model, context?.request, outcome), 'canarygate.purpose': purpose }, at);
    if (context) return;
    const earlier = canaryCalls.get(model.name)?.slice(1 - MAX_LINKS) ?? [];
    canaryCalls.set(model.name, [...earlier, { link: { context: span.spanContext() }, at: Date.now() }]);
  });

  events.on('judged', ({ context, upstream, verdict }) => {
    const span = tracer.startSpan('verdict', { startTime: timeNow() }, parentOf(context));
    const error = verdict.kind === 'pass' ? undefined : verdict.kind;
    end(span, { ...verdictAttributes(context, verdict), 'canarygate.model': upstream.model.name, 'error.type': error });
  });

  const ended = ({ context, result }: Ended<Result>): void => {
    const span = requests.get(context);
    if (span) end(span, resultAttributes(result));
  };
  events.on('delivered', ended).on('held', ended).on('refused', ended);

  events.on('run', ({ model, run }) => {
    const startTime = Date.parse(run.startedAt);
    const links = canaryCalls.get(model.name)?.flatMap(({ link, at }) => (at >= startTime ? [link] : [])) ?? [];
    canaryCalls.delete(model.name);
    const attributes = {
      'gen_ai.request.model': model.id,
      'canarygate.model': model.name,
      'canarygate.run.id': run.id,
      'canarygate.run.trigger': run.trigger,
      'canarygate.run.verdict': run.verdict,
      'canarygate.run.passed': run.passed,
      'canarygate.run.contract_failures': run.contractFailures,
      'canarygate.run.below_floor': run.directionFailures,
      'canarygate.run.unanswered': run.errors,
      'error.type': run.errors + run.contractFailures + run.directionFailures > 0 ? run.verdict : undefined,
    };
    const span = tracer.startSpan(`canary ${model.name}`, { startTime, links }, ROOT_CONTEXT);
    end(span, attributes, Date.parse(run.finishedAt));
  });
}
