import { compose } from './compose.ts';
import { type CompiledContract, judge } from './judge.ts';
import type { Scale } from './severity.ts';
import type { Contract } from './types.ts';

/** What a contract keeps, whichever request it is bound to. */
export type About = Pick<Contract, 'name' | 'hash' | 'levels' | 'severity' | 'label'>;

/** The contract that applies these terms to every request. */
export function contractOf(about: About, schema: object, terms: CompiledContract, noticeScale?: Scale): Contract {
  const noticeTerms = noticeScale ? { ...terms, scale: noticeScale } : terms;
  const contract: Contract = {
    name: about.name,
    hash: about.hash,
    levels: about.levels,
    severity: about.severity,
    label: about.label,
    schema,
    format: terms.format,
    tool: terms.tool,
    agent: terms.agent,
    bind: () => ({ kind: 'enforced', contract }),
    judge: (choices, context) => judge(context.skipGrounding ? noticeTerms : terms, choices, context),
    compose: (value) => compose(terms, value),
  };
  return contract;
}
