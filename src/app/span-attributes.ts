// By OpenTelemetry's GenAI conventions. What they have no name for is under `canarygate.`.
import type { Attributes } from '@opentelemetry/api';
import type { Model } from '../config/types.ts';
import type { Verdict } from '../contract/types.ts';
import type { RequestContext, Result } from '../gateway/types.ts';
import { paramsFor } from '../protocol/params.ts';
import { textOf } from '../protocol/reading.ts';
import { transcriptOf } from '../protocol/transcript.ts';
import type { Completion, ModelRequest } from '../protocol/types.ts';
import { tokensOf } from '../protocol/usage.ts';
import type { Outcome } from '../upstream/types.ts';

const NUMBER_BYTES = 32;
const NAME_CHARS = 200;
/** So that a batch of spans stays within what a collector takes. */
const CONTENT_CHARS = 16_384;

export function requestAttributes({ id, route, client, ref, session, request }: RequestContext): Attributes {
  return {
    'gen_ai.conversation.id': session,
    'canarygate.request.id': id,
    'canarygate.route': route.name,
    'canarygate.client': client,
    'canarygate.ref': ref,
    'canarygate.api': request.protocol.name,
  };
}

export function resultAttributes(result: Result): Attributes {
  const outcome = { 'canarygate.outcome': result.kind };
  if (result.kind === 'refused') return { ...outcome, 'error.type': result.code };
  const item = { ...outcome, 'canarygate.queue.id': result.queueId };
  if (result.kind === 'delivered') return { ...item, 'canarygate.model': result.model };
  return { ...item, 'error.type': 'held_for_review', 'canarygate.hold.reason': result.reason };
}

function settingAttributes(request: ModelRequest, model: Model): Attributes {
  const params = paramsFor(model, request.protocol.name);
  const number = (key: string): number | undefined => {
    const value = key in params ? params[key] : request.field(key, NUMBER_BYTES);
    return typeof value === 'number' ? value : undefined;
  };
  return {
    'gen_ai.request.stream': request.stream,
    'gen_ai.request.temperature': number('temperature'),
    'gen_ai.request.top_p': number('top_p'),
    'gen_ai.request.max_tokens': request.protocol.tokenLimits.map(number).find(Boolean),
  };
}

function replyAttributes({ id, model, choices, usage }: Completion): Attributes {
  const tokens = usage && tokensOf(usage);
  return {
    'gen_ai.response.id': id.slice(0, NAME_CHARS),
    'gen_ai.response.model': model.slice(0, NAME_CHARS),
    'gen_ai.response.finish_reasons': choices.map(({ finish }) => finish),
    'gen_ai.usage.input_tokens': tokens?.input,
    'gen_ai.usage.output_tokens': tokens?.output,
    'gen_ai.usage.cache_read.input_tokens': tokens?.cacheRead,
    'gen_ai.usage.cache_creation.input_tokens': tokens?.cacheWrite,
  };
}

export function callAttributes(model: Model, request: ModelRequest | undefined, outcome: Outcome): Attributes {
  const { hostname, port, protocol } = new URL(model.provider.baseUrl);
  return {
    'gen_ai.operation.name': 'chat',
    'gen_ai.provider.name': model.provider.name,
    'gen_ai.request.model': model.id,
    'server.address': hostname,
    'server.port': Number(port || (protocol === 'https:' ? 443 : 80)),
    'canarygate.model': model.name,
    'canarygate.provider.request_id': outcome.providerRequestId,
    ...(request && settingAttributes(request, model)),
    ...(outcome.kind === 'reply'
      ? replyAttributes(outcome.completion)
      : { 'error.type': outcome.kind === 'fault' ? outcome.fault.code : outcome.kind }),
  };
}

export function verdictAttributes({ route }: RequestContext, verdict: Verdict): Attributes {
  const evaluation = { 'gen_ai.evaluation.name': route.contract?.name, 'gen_ai.evaluation.score.label': verdict.kind };
  // The rest of a code may quote the reply.
  if (verdict.kind !== 'pass')
    return { ...evaluation, 'canarygate.violations': verdict.violations.map(({ code }) => code.replace(/:.*/s, '')) };
  const level = Math.max(...verdict.answers.map((answer) => answer.level ?? -1));
  return { ...evaluation, 'canarygate.judged': verdict.judged, 'canarygate.severity': route.contract?.levels[level] };
}

/** The prompt and the reply. A conversation that is too long loses its start. */
export function contentAttributes({ bytes }: ModelRequest, outcome: Outcome): Attributes {
  const message = (role: string, content: string): object => ({ role, parts: [{ type: 'text', content }] });
  let room = CONTENT_CHARS;
  const input: object[] = [];
  for (const { role, text } of transcriptOf(JSON.parse(bytes.toString())).turns.toReversed()) {
    if (room <= 0) break;
    input.unshift(message(role, text.slice(-room)));
    room -= text.length + role.length + 1;
  }
  const choices = outcome.kind === 'reply' ? outcome.completion.choices : [];
  const output = choices.map((choice) => ({
    ...message('assistant', textOf(choice).slice(0, CONTENT_CHARS / choices.length)),
    finish_reason: choice.finish,
  }));
  return { 'gen_ai.input.messages': JSON.stringify(input), 'gen_ai.output.messages': JSON.stringify(output) };
}
