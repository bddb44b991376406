import { parsePointer, valueAt } from '../contract/pointer.ts';
import { highest } from '../contract/severity.ts';
import type { Contract, Verdict, Violation } from '../contract/types.ts';
import { digest } from '../json/digest.ts';
import type { Upstream } from '../models/upstreams.ts';
import type { Answered } from '../upstream/types.ts';
import { rawReply } from '../upstream/verdict.ts';
import { withoutMadeUpKeys } from './codes.ts';
import { clip, type Example } from './examples.ts';

/** What a report needs of one judged reply. It is small, since it may wait in a shadow's backlog. */
export interface Opinion {
  upstream: Upstream;
  /** Undefined for a reply that passed. */
  violations: Violation[] | undefined;
  /** These three are undefined for an agent's step. */
  level: number | undefined;
  label: string | undefined;
  path: string | undefined;
  reply: string | undefined;
}

export function opinionOf(contract: Contract, upstream: Upstream, verdict: Verdict, outcome: Answered): Opinion {
  const answer = verdict.kind === 'pass' ? highest(verdict.answers) : undefined;
  const label =
    answer &&
    contract.label &&
    valueAt(
      answer.value,
      (parsePointer(contract.label.pointer) ?? []).map((step) => (step === '*' ? '0' : step)),
    );
  return {
    upstream,
    violations: verdict.kind === 'pass' ? undefined : verdict.violations,
    level: answer?.level,
    label: label === undefined ? undefined : digest(label),
    path: answer?.path,
    reply: clip(rawReply(outcome)),
  };
}

export function violationExample(
  contract: Contract,
  { upstream, violations = [], reply }: Opinion,
): Pick<Example, 'kind' | 'model' | 'code' | 'message' | 'reply'> {
  const code = violations[0] && withoutMadeUpKeys(contract, violations[0].code);
  const message = clip(violations.map((each) => each.message).join(' '));
  return { kind: 'violation', model: upstream.model.name, code, message, reply };
}

/** How a shadow's valid reply stands to the route's own. Undefined where the two have nothing to compare. */
export function compare(shadow: Opinion, live: Opinion): 'lower' | 'same' | 'higher' | 'different' | undefined {
  if (shadow.level !== undefined && live.level !== undefined) {
    if (shadow.level === live.level) return 'same';
    return shadow.level < live.level ? 'lower' : 'higher';
  }
  if (shadow.label === undefined || live.label === undefined) return undefined;
  return shadow.label === live.label ? 'same' : 'different';
}

/** Whether two endpoints gave the highest severity, and for the same file where they name one. */
export function agreeOnSevere({ levels }: Contract, shadow: Opinion, live: Opinion): boolean {
  const top = levels.length - 1;
  const independent = shadow.upstream.endpoint !== live.upstream.endpoint;
  return top > 0 && shadow.level === top && live.level === top && shadow.path === live.path && independent;
}
