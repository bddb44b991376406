import type { Model } from '../config/types.ts';
import type { Choice, Contract, Verdict } from '../contract/types.ts';
import type { ModelRequest, Outcome } from './types.ts';

/** An outcome in which the model, or its provider's filter, had its say. */
export type Answered = Exclude<Outcome, { kind: 'fault' | 'cancelled' }>;

/** The one place where live traffic and the canary get a verdict, so that they cannot disagree. */
export function judgeOutcome(contract: Contract, model: Model, request: ModelRequest, outcome: Answered): Verdict {
  switch (outcome.kind) {
    case 'reply':
      return contract.judge(outcome.completion.choices, {
        requestText: () => request.text(),
        templateOpensThink: model.templateOpensThink,
        offersTools: () => Array.isArray(request.field('tools')),
      });
    case 'bad_output':
      return {
        kind: 'violation',
        violations: [
          outcome.code
            ? { code: outcome.code, message: outcome.detail }
            : { code: 'unparseable', message: `The provider could not parse the model's output: ${outcome.detail}` },
        ],
      };
    case 'filtered':
      return {
        kind: 'refusal',
        violations: [
          { code: 'prompt_filtered', message: `The provider's filter refused the prompt: ${outcome.detail}` },
        ],
      };
  }
}

export function textOf({ content, refusal, toolCalls }: Choice): string {
  const calls = toolCalls.map((call) => `${call.function.name}(${call.function.arguments})`);
  return [content, refusal, ...calls].filter((part) => part).join('\n');
}

/** What the model wrote, for a person to read. Where that is nothing, the provider's whole answer, whose reasoning may show why. */
export function rawReply(outcome: Answered): string | undefined {
  if (outcome.kind === 'reply') return outcome.completion.choices.map(textOf).join('\n\n') || (outcome.raw ?? '');
  return outcome.kind === 'bad_output' ? outcome.output : undefined;
}
