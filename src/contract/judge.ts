import { isObject } from '../json/object.ts';
import { matchesOf } from './pointer.ts';
import { type Reading, readJson } from './read-json.ts';
import { readYaml } from './read-yaml.ts';
import type { Validate } from './schema.ts';
import type { Scale } from './severity.ts';
import { hasLoneSurrogate } from './surrogates.ts';
import type { Answer, Choice, Contract, JudgeContext, Verdict, Violation } from './types.ts';
import { hideFences, unwrap } from './unwrap.ts';
import { bounded, quote, violation } from './violations.ts';

/** A check beyond the schema. It gets every payload of a reply that passed the schema, so that it reads the request once. */
export type Rule = (values: readonly unknown[], context: JudgeContext, violations: Violation[]) => void;

/** A contract, compiled. */
export interface CompiledContract {
  format: Contract['format'];
  tool: string | undefined;
  validate: Validate;
  scale: Scale | undefined;
  rules: readonly Rule[];
  /** The steps to the file that an answer is about. */
  path: readonly string[] | undefined;
  promptOpensFence: boolean;
}

const MAX_PATH = 1024;
/** Fewer than this are reported, and a model in a loop can make thousands of bad calls. */
const ENOUGH_VIOLATIONS = 100;

const READERS: Record<Contract['format'], (text: string) => Reading> = {
  json: readJson,
  yaml: readYaml,
  text: (value) => ({ kind: 'value', value }),
};

function refusalOf({ refusal, finish }: Choice): Violation | undefined {
  if (refusal) return violation('refusal', '', `The model refused: ${refusal}`);
  if (finish === 'content_filter') return violation('content_filter', '', "The provider's filter stopped the reply.");
  return undefined;
}

/** A citation, with its indexes counted from where the validated text starts. */
function moved(annotation: Record<string, unknown>, start: number, length: number): Record<string, unknown> {
  const cited = annotation.url_citation;
  if (!isObject(cited)) return annotation;
  const move = (at: unknown): unknown => (typeof at === 'number' ? Math.min(Math.max(at - start, 0), length) : at);
  const url_citation = { ...cited, start_index: move(cited.start_index), end_index: move(cited.end_index) };
  return { ...annotation, url_citation };
}

/** A choice with `content` in place of its own, of which `text` was the validated part. */
function rewritten(choice: Choice, text: string, content: string): Choice {
  const written = choice.content ?? '';
  // The log probabilities spell out the wrappers too, such as a draft in the think block.
  const shown = { ...choice, content, logprobs: text === written.trim() ? choice.logprobs : undefined };
  if (!choice.annotations) return shown;
  const start = written.lastIndexOf(text);
  return { ...shown, annotations: choice.annotations.map((each) => moved(each, start, content.length)) };
}

/** The judging of one reply. */
class Validation {
  readonly violations: Violation[] = [];
  readonly values: unknown[] = [];
  readonly choices: Choice[] = [];
  readonly answers: Answer[] = [];
  fenced = false;

  constructor(
    private readonly terms: CompiledContract,
    private readonly context: JudgeContext,
  ) {}

  addChoice(choice: Choice): void {
    if (choice.finish === 'length') this.addViolation('truncated', 'The reply was cut off at the token limit.');
    for (const { function: called } of choice.toolCalls) {
      if (called.name === this.terms.tool) continue;
      this.addViolation(
        'uncovered_tool_call',
        `The reply calls ${quote(called.name)}, which the contract does not cover.`,
      );
    }
    if (this.terms.tool === undefined) this.content(choice);
    else this.calls(choice);
  }

  private content(choice: Choice): void {
    if (choice.finish === 'tool_calls' && choice.toolCalls.length === 0) {
      this.addViolation('uncovered_tool_call', 'The reply ended for a tool call that it does not hold.');
    }
    const opened = { think: this.context.templateOpensThink === true, fence: this.terms.promptOpensFence };
    const unwrapped = unwrap(choice.content ?? '', this.terms.format, opened);
    if (unwrapped.kind === 'violation') {
      this.violations.push(unwrapped.violation);
      return;
    }
    const { text, fenced } = unwrapped;
    const answer = this.payload(text);
    if (!answer) return;
    this.fenced ||= fenced;
    this.answers.push(answer);
    const content = this.terms.format === 'json' ? hideFences(text) : text;
    const { reasoning, ...bare } = choice;
    const shown = reasoning && this.context.offersTools?.() ? choice : bare;
    this.choices.push(content === choice.content ? shown : rewritten(shown, text, content));
  }

  private calls(choice: Choice): void {
    const calls = choice.toolCalls.filter((call) => call.function.name === this.terms.tool);
    if (calls.length === 0)
      this.addViolation('missing_tool_call', `The reply does not call ${quote(this.terms.tool)}.`);
    let worst: Answer | undefined;
    for (const call of calls) {
      if (this.violations.length > ENOUGH_VIOLATIONS) break;
      const answer = this.payload(call.function.arguments);
      if (answer && (!worst || (answer.level ?? 0) > (worst.level ?? 0))) worst = answer;
    }
    if (!worst) return;
    this.answers.push(worst);
    // Prose beside the calls is under no contract, so the client never sees it.
    const shown: Choice = { content: null, toolCalls: calls, refusal: null, finish: choice.finish };
    // The provider refuses the calls' results unless their reasoning comes back with them.
    this.choices.push(choice.reasoning ? { ...shown, reasoning: choice.reasoning } : shown);
  }

  private payload(text: string): Answer | undefined {
    if (text === '') return this.addViolation('empty', 'The reply is empty.');
    const reading = READERS[this.terms.format](text);
    const faults = reading.kind === 'value' ? this.terms.validate(reading.value, text.length) : [reading.violation];
    if (faults) this.violations.push(...faults);
    if (faults || reading.kind !== 'value') return undefined;
    const { value } = reading;
    if (hasLoneSurrogate(text, value)) {
      return this.addViolation('invalid_unicode', 'The reply holds half of a surrogate pair, which is no character.');
    }
    this.values.push(value);
    const path = this.terms.path && matchesOf(value, this.terms.path)[0]?.value;
    return {
      value,
      level: this.terms.scale?.rank(value, this.violations),
      path: typeof path === 'string' ? path.trim().slice(0, MAX_PATH) : undefined,
    };
  }

  private addViolation(code: string, message: string): undefined {
    this.violations.push(violation(code, '', message));
  }
}

export function judge(terms: CompiledContract, choices: readonly Choice[], context: JudgeContext): Verdict {
  if (choices.length === 0)
    return { kind: 'violation', violations: [violation('empty', '', 'The reply has no choice.')] };
  const validation = new Validation(terms, context);
  const { violations } = validation;
  let refused = false;
  for (const choice of choices) {
    const refusal = refusalOf(choice);
    if (refusal) {
      refused = true;
      violations.push(refusal);
    } else validation.addChoice(choice);
  }
  for (const rule of terms.rules) rule(validation.values, context, violations);
  if (violations.length > 0) return { kind: refused ? 'refusal' : 'violation', violations: bounded(violations) };
  return { kind: 'pass', choices: validation.choices, answers: validation.answers, fenced: validation.fenced };
}
