import type { Dispatcher } from 'undici';
import type { Model } from '../config/types.ts';
import { tokensOf } from '../protocol/usage.ts';
import { ByteBudget } from './byte-budget.ts';
import { TokenRate } from './dropped-prompt.ts';
import { dispatchOptions } from './endpoint.ts';
import { UpstreamExchange } from './exchange.ts';
import { fault } from './faults.ts';
import type { Call, CallModel, CallSettings, Outcome } from './types.ts';

/** Makes a fault of a reply to only part of its prompt. That is a guess, so a route with no contract only teaches it. */
function unlessPromptCut(rates: WeakMap<Model, TokenRate>, call: Call, outcome: Outcome): Outcome {
  const usage = outcome.kind === 'reply' && outcome.completion.usage;
  // A provider that edits the context by request reads less of it on purpose.
  if (!usage || call.side || outcome.completion.wire?.context_management) return outcome;
  const { model, request, unjudged, relay } = call;
  const rate = rates.get(model) ?? new TokenRate();
  rates.set(model, rate);
  const { input } = tokensOf(usage);
  rate.learn(request, input);
  const { verbatim, latencyMs, providerRequestId } = outcome;
  if (unjudged || (relay && !verbatim) || !rate.showsCut(request, input)) return outcome;
  const cut = fault('too_long', `the model read only ${input} tokens of a longer prompt`);
  return verbatim
    ? { ...outcome, verbatim: { ...verbatim, fault: cut.fault } }
    : { latencyMs, providerRequestId, ...cut };
}

/** The model's own `params` have the last word, for a provider that rejects the question. */
function askingForUsage(call: Call): Call {
  const params = call.needsUsage && call.request.usageParams?.();
  return params ? { ...call, model: { ...call.model, params: { ...params, ...call.model.params } } } : call;
}

/** Live traffic and the canary call models through this alone, so they cannot disagree about a reply. */
export function createCaller(dispatcher: Dispatcher, settings: CallSettings): CallModel {
  // A quarter, since a reply that is being read leaves about three times its size in garbage.
  const budget = new ByteBudget(Math.max(settings.limits.bytesInFlight / 4, settings.limits.replyBytes));
  const rates = new WeakMap<Model, TokenRate>();
  return (call) =>
    new Promise((resolve) => {
      if (call.signal?.aborted) return resolve({ kind: 'cancelled', latencyMs: 0 });
      const sent = askingForUsage(call);
      const exchange = new UpstreamExchange(sent, settings, budget, (outcome) =>
        resolve(unlessPromptCut(rates, call, outcome)),
      );
      try {
        dispatcher.dispatch(dispatchOptions(sent), exchange);
      } catch (error) {
        exchange.onResponseError(undefined, error as Error);
      }
    });
}
