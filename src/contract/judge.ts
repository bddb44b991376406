import { matchesOf } from './pointer.ts';
import { type Reading, readJson } from './read-json.ts';
import { readYaml, type YamlUse } from './read-yaml.ts';
import { Budget } from './schema/budget.ts';
import type { Validate } from './schema/validate.ts';
import { highest, type Scale } from './severity.ts';
import { shownCalls, shownMessage } from './shown.ts';
import { checkSteps } from './steps.ts';
import { hasLoneSurrogate } from './surrogates.ts';
import type { Answer, Choice, Contract, History, JudgeContext, Pass, ToolCall, Verdict, Violation } from './types.ts';
import { hideFences, unwrap, withoutThinking } from './unwrap.ts';
import { bounded, quote, violation } from './violations.ts';

/** A check beyond the schema. It gets every payload of a reply that passed the schema, so that it reads the request once. */
export type Rule = (values: readonly unknown[], context: JudgeContext, violations: Violation[]) => void;

/** A contract, compiled. */
export interface CompiledContract {
  format: Contract['format'];
  tool: string | undefined;
  agent: boolean;
  /** The client may be no agent, so a call is a step only if the request has tools. */
  stepsNeedTools: boolean;
  /** When `tool` has to be called: in every reply that is no step, once before the agent ends, or not at all. */
  callNeeded: 'always' | 'once' | 'never';
  validate: Validate;
  scale: Scale | undefined;
  rules: readonly Rule[];
  /** The steps to the file that an answer is about. */
  path: readonly string[] | undefined;
  promptOpensFence: boolean;
  /** True for a request that an agent makes beside its task, such as for a summary. Its answer is no payload. */
  isSideRequest: ((history: History, context: JudgeContext) => boolean) | undefined;
}

const MAX_PATH = 1024;
/** Fewer than this are reported, and a model in a loop can make thousands of bad calls. */
const ENOUGH_VIOLATIONS = 100;

const MAX_EARLIER_CALLS = 16;

const READERS: Record<Contract['format'], (text: string, used: YamlUse) => Reading> = {
  json: readJson,
  yaml: readYaml,
  text: (value) => ({ kind: 'value', value }),
};

function refusalOf({ refusal, finish }: Choice): Violation | undefined {
  if (refusal) return violation('refusal', '', `The model refused: ${refusal}`);
  if (finish === 'content_filter') return violation('content_filter', '', "The provider's filter stopped the reply.");
  return undefined;
}

const isStep = ({ toolCalls, finish }: Choice): boolean => toolCalls.length > 0 || finish === 'paused';

/** The judging of one reply. */
class Validation {
  readonly violations: Violation[] = [];
  readonly values: unknown[] = [];
  readonly answers: Answer[] = [];
  /** The calls of an agent's other tools. */
  readonly steps: ToolCall[] = [];
  readonly budget = new Budget();
  private readonly yamlUse = { tokens: 0 };
  fenced = false;
  refused = false;

  constructor(
    private readonly terms: CompiledContract,
    private readonly context: JudgeContext,
  ) {}

  /** Gives what the client may see of the choice, which means nothing if violations were added. */
  addChoice(choice: Choice): Choice | undefined {
    const { agent, tool } = this.terms;
    if (!isStep(choice) && this.isSideRequest()) return choice;
    const refusal = refusalOf(choice);
    this.refused ||= refusal !== undefined;
    if (refusal) return this.add(refusal);
    this.checkFinish(choice);
    const calls = choice.toolCalls.filter((call) => call.function.name === tool);
    for (const call of choice.toolCalls) if (call.function.name !== tool) this.otherCall(call);
    if (calls.length > 0) return this.calls(choice, calls);
    if (agent && isStep(choice)) return choice;
    return tool === undefined ? this.message(choice) : this.withoutCall(choice, tool);
  }

  private isSideRequest(): boolean {
    const { terms, context } = this;
    return Boolean(context.declared && terms.isSideRequest?.(context.declared.history(), context));
  }

  private checkFinish({ finish, toolCalls, content }: Choice): void {
    if (finish === 'length') this.addViolation('truncated', 'The reply was cut off at the token limit.');
    // A pause for a compaction comes with no text, and needs no tools.
    if (finish === 'paused' && !(content ? this.takesSteps() : this.terms.agent)) {
      this.addViolation('unfinished', 'The provider paused the reply before its end.');
    }
    if (finish === 'tool_calls' && toolCalls.length === 0 && this.terms.tool === undefined) {
      this.addViolation('uncovered_tool_call', 'The reply ended for a tool call that it does not hold.');
    }
  }

  private takesSteps(): boolean {
    const { agent, stepsNeedTools } = this.terms;
    return agent && (!stepsNeedTools || this.context.declared?.hasTools() === true);
  }

  private otherCall(call: ToolCall): void {
    const { name } = call.function;
    const { tool, callNeeded } = this.terms;
    // A client that forces a tool takes any call for that one, so it gets none under a name that it never offered.
    const misnamed = tool !== undefined && callNeeded === 'always' && !this.context.declared?.toolSchema(name);
    if (this.takesSteps() && !misnamed) this.steps.push(call);
    else this.addViolation('uncovered_tool_call', `The reply calls ${quote(name)}, which the contract does not cover.`);
  }

  private message(choice: Choice): Choice | undefined {
    const { terms, context } = this;
    const opened = { think: context.templateOpensThink === true, fence: terms.promptOpensFence };
    const unwrapped = unwrap(choice.content ?? '', terms.format, opened);
    if (unwrapped.kind === 'violation') return this.add(unwrapped.violation);
    const { text, fenced } = unwrapped;
    const answer = this.payload(text);
    if (!answer) return undefined;
    this.fenced ||= fenced;
    this.answers.push(answer);
    const content = terms.format === 'json' ? hideFences(text) : text;
    return shownMessage(choice, text, content, () => terms.agent || context.offersTools?.() === true);
  }

  private calls(choice: Choice, calls: ToolCall[]): Choice | undefined {
    const answers: Answer[] = [];
    for (const call of calls) {
      if (this.violations.length > ENOUGH_VIOLATIONS) break;
      const answer = this.payload(call.function.arguments);
      if (answer) answers.push(answer);
    }
    const worst = highest(answers);
    if (!worst) return undefined;
    this.answers.push(worst);
    // An agent's loop goes on from this turn, so it gets all of it.
    return this.terms.agent ? choice : shownCalls(choice, calls);
  }

  /** A reply that is no step and does not call the payload's tool. */
  private withoutCall(choice: Choice, tool: string): Choice | undefined {
    const { callNeeded, scale } = this.terms;
    const ended = callNeeded !== 'always' && choice.finish !== 'tool_calls';
    if (ended && this.gavePayload()) return choice;
    if (!ended || callNeeded === 'once') {
      return this.addViolation('missing_tool_call', `The reply does not call ${quote(tool)}.`);
    }
    // Nothing was reported, which is an answer only if the model says so.
    const text = withoutThinking(choice.content ?? '');
    if (text === '') return this.addViolation('empty', 'The reply is empty.');
    // A server with no parser for the model's calls leaves them in the text, and the finding would be lost.
    if (text.includes(tool) && /[{<]|\w\(/.test(text)) {
      return this.addViolation('missing_tool_call', `The reply writes a call of ${quote(tool)} as text.`);
    }
    this.answers.push({ value: text, level: scale && 0, path: undefined });
    return choice;
  }

  /** Whether an earlier turn of this task called the tool as the contract asks. */
  private gavePayload(): boolean {
    if (this.context.called === this.terms.tool) return true;
    const calls = this.context.declared?.history().calls.filter(({ name }) => name === this.terms.tool) ?? [];
    return calls.slice(-MAX_EARLIER_CALLS).some((call) => {
      const reading = readJson(call.arguments);
      return reading.kind === 'value' && !this.terms.validate(reading.value, this.budget);
    });
  }

  private payload(text: string): Answer | undefined {
    if (text === '') return this.addViolation('empty', 'The reply is empty.');
    const reading = READERS[this.terms.format](text, this.yamlUse);
    const faults = reading.kind === 'value' ? this.terms.validate(reading.value, this.budget) : [reading.violation];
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
    return this.add(violation(code, '', message));
  }

  private add(found: Violation): undefined {
    this.violations.push(found);
  }
}

/** Adds what the steps' own schemas say of them. */
function withSteps(pass: Pass, steps: readonly ToolCall[], { declared }: JudgeContext, budget: Budget): Pass {
  const violations = declared ? checkSteps(steps, declared, budget) : [];
  return violations.length > 0 ? { ...pass, stepViolations: bounded(violations) } : pass;
}

const judgedAs = (choices: readonly Choice[]): Pass['judged'] => (choices.some(isStep) ? 'step' : 'unchecked');

export function judge(terms: CompiledContract, given: readonly Choice[], context: JudgeContext): Verdict {
  if (given.length === 0)
    return { kind: 'violation', violations: [violation('empty', '', 'The reply has no choice.')] };
  const validation = new Validation(terms, context);
  const choices = given.flatMap((choice) => validation.addChoice(choice) ?? []);
  const { violations, answers, fenced, refused } = validation;
  for (const rule of terms.rules) rule(validation.values, context, violations);
  if (violations.length > 0) return { kind: refused ? 'refusal' : 'violation', violations: bounded(violations) };
  const judged = answers.length > 0 ? 'payload' : judgedAs(choices);
  return withSteps({ kind: 'pass', judged, choices, answers, fenced }, validation.steps, context, validation.budget);
}

/** For a request that declares no payload: any reply passes as it is, and its calls are steps. */
export function judgeSteps(choices: readonly Choice[], context: JudgeContext): Pass {
  const pass: Pass = { kind: 'pass', judged: judgedAs(choices), choices: [...choices], answers: [], fenced: false };
  // A call that the token limit cut short is not the model's mistake.
  const steps = choices.flatMap(({ finish, toolCalls }) => (finish === 'length' ? [] : toolCalls));
  return withSteps(pass, steps, context, new Budget());
}
