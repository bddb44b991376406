import type { Model } from '../config/types.ts';
import type { Contract, Verdict } from '../contract/types.ts';
import { judgeContext } from '../protocol/declared.ts';
import { textOf } from '../protocol/reading.ts';
import type { ModelRequest } from '../protocol/types.ts';
import type { Answered } from './types.ts';

/** The one place where live traffic and the canary get a verdict, so that they cannot disagree. */
export function judgeOutcome(
  contract: Contract,
  model: Model,
  request: ModelRequest,
  outcome: Answered,
  called?: string,
): Verdict {
  switch (outcome.kind) {
    case 'reply':
      return contract.judge(outcome.completion.choices, {
        templateOpensThink: model.templateOpensThink,
        called,
        ...judgeContext(request),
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

/** What the model wrote, for a person to read. Where that is nothing, the provider's whole answer, whose reasoning may show why. */
export function rawReply(outcome: Answered): string | undefined {
  if (outcome.kind === 'reply') return outcome.completion.choices.map(textOf).join('\n\n') || (outcome.raw ?? '');
  return outcome.kind === 'bad_output' ? outcome.output : undefined;
}
