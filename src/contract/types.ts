import type { Label } from './label.ts';
import type { Schema } from './schema/node.ts';
import type { SeveritySpec } from './spec.ts';

export const API_NAMES = ['chat', 'responses', 'messages'] as const;
export type ApiName = (typeof API_NAMES)[number];

export interface ToolCall {
  id: string;
  /** A `custom` tool takes free text, which stands in `arguments`. */
  type: 'function' | 'custom';
  function: { name: string; arguments: string };
  /** Gemini's thought signature, which the client must send back on its next turn. */
  extra_content?: unknown;
}

/** A piece of a reply, in an API whose replies are ordered lists. `wire` has its other fields, under the provider's names. */
export type Part = { wire?: Record<string, unknown> } & (
  | /** A piece of `content`. It is `cited` if its `wire` has citations. */
  { kind: 'text'; text: string; cited?: boolean }
  /** Text that is no part of the answer, such as an agent's remarks on its progress. No contract judges it. */
  | { kind: 'aside'; text: string }
  /** The place of the tool call with this id. */
  | { kind: 'call'; id: string }
  /**
   * Reasoning, or the work of a tool that the provider ran. The client sends it back in its next turn. `sealed` is its
   * `wire` without the model's words, where the provider refuses a next turn that lacks it.
   */
  | { kind: 'opaque'; sealed?: Record<string, unknown> }
);

/** One of a reply's choices, with every provider's dialect already ironed out. */
export interface Choice {
  content: string | null;
  toolCalls: ToolCall[];
  refusal: string | null;
  /** `paused` is a turn that the provider wants sent back, so that it can go on. */
  finish: 'stop' | 'length' | 'tool_calls' | 'content_filter' | 'paused';
  /** Their order and form only: `partsOf` takes the text and the calls from the fields above. */
  parts?: Part[];
  logprobs?: unknown;
  /** Fields that the client sends back in its next turn, under the provider's own names. No contract judges them. */
  reasoning?: object;
  /** Citations, whose indexes count into `content` as the model wrote it. */
  annotations?: Record<string, unknown>[];
  /** How many characters of wrappers the judge took from the start of `content`. */
  unwrapped?: number;
}

export interface Violation {
  /** Short and stable, such as `enum:severity`. It may quote a key that the model made up, cut short. */
  code: string;
  /** For a person. It may quote the reply, so it goes in no log, metric or alert. */
  message: string;
  /** A JSON pointer to the place in the payload, where the violation has one. */
  pointer?: string;
}

/** What one valid choice said. */
export interface Answer {
  value: unknown;
  /** An index into the contract's `levels`; undefined when it has none. */
  level: number | undefined;
  /** The file that the answer is about, where the contract knows where to look. */
  path: string | undefined;
}

/** A reply that may be delivered. */
export interface Pass {
  kind: 'pass';
  /**
   * `payload` was validated. `step` calls an agent's other tools. `unchecked` is under no contract: its request declares
   * nothing or is no review, or it is an agent's last word after the payload.
   */
  judged: 'payload' | 'step' | 'unchecked';
  /** What the client may see: for a payload, the validated text without its wrappers. */
  choices: Choice[];
  /** Empty unless a payload was judged. */
  answers: Answer[];
  fenced: boolean;
  /** Of calls whose arguments break the request's schema for their tool. They count against the model, and hold nothing. */
  stepViolations?: Violation[];
}

export type Verdict = Pass | { kind: 'violation' | 'refusal'; violations: Violation[] };

/** What a request's conversation shows of its task. */
export interface History {
  /** The texts of the system prompt. */
  system: string[];
  /** The texts of the last message from the user. */
  asked: string[];
  /** The texts of the model's last message before the user last spoke. */
  answered: string[];
  /** The model's calls since the user last spoke, but for those that the client marked as failed. */
  calls: { id: unknown; name: string; arguments: string }[];
  /** The API's own way to ask for a summary of the conversation. */
  compacts?: boolean;
}

/** What a request says that its reply must be, in no API's words. Each method decodes only what it needs. */
export interface Declared {
  /** The schema of the final message. */
  output(): Schema | undefined;
  /** The one tool that the reply must call. */
  forcedTool(): string | undefined;
  /** The schema of a tool's arguments. A tool that the provider defines, or that takes free text, has none. */
  toolSchema(name: string): Schema | undefined;
  /** Why the provider might read another schema than the gateway does, for the final message or for this tool. */
  ambiguity(tool: string | undefined): string | undefined;
  /** Whether the model may have any tool to call. */
  hasTools(): boolean;
  /** Decodes the whole conversation. */
  history(): History;
}

export interface JudgeContext {
  /** The text of the request's messages. Costly on a large request, so called only when a rule needs it. */
  requestText(): string;
  declared?: Declared;
  /** A tool whose valid call was delivered earlier in this task, which the request's own history may not show. */
  called?: string | undefined;
  /** The model's chat template supplies `<think>`, so its replies hold only the closing tag. */
  templateOpensThink?: boolean;
  /** Whether the request offers tools. The provider then wants each turn's reasoning back, even a final answer's. */
  offersTools?(): boolean;
  /** The gateway's own notice names no file of the request, so `grounded` is not applied to it. */
  skipGrounding?: boolean;
}

/** A contract as it applies to one request. */
export type Binding =
  /** `unchecked` is for a request that declares no payload. Its contract holds nothing, and only checks steps. */
  | { kind: 'enforced' | 'unchecked'; contract: Contract }
  /** The request's schema could not be checked, so no model should be asked. */
  | { kind: 'unusable'; code: 'schema_too_large' | 'invalid_schema'; message: string };

export interface Contract {
  /** A built-in's name, or `custom`. */
  readonly name: string;
  /** Changes whenever what the contract accepts, or how it ranks an answer, changes. */
  readonly hash: string;
  /** JSON Schema of the payload, for the console's answer form. One that comes from the request is `{}` until bound. */
  readonly schema: object;
  readonly format: 'json' | 'yaml' | 'text';
  readonly tool: string | undefined;
  /** Whether a reply may be a step. */
  readonly agent: boolean;
  /** Severity names, lowest first. Empty when the contract has no severity. */
  readonly levels: readonly string[];
  /** Where the severity stands and which values each level has, for the console's answer form. */
  readonly severity?: SeveritySpec | undefined;
  readonly label?: Label | undefined;
  /** The contract itself, unless it takes its schema from the request. `judge` binds by itself. */
  bind(declared: Declared | undefined): Binding;
  judge(choices: readonly Choice[], context: JudgeContext): Verdict;
  /** Writes a value as a model should have: for a person's answer and for notices. A string is taken as already written. */
  compose(value: unknown): Choice;
}

/** What the canary asks. `{{path}}`, `{{diff}}` and `{{input}}` in `user` are filled from the fixture. */
export interface Prompt {
  system?: string;
  user: string;
  /** Other fields of the request, such as `response_format` or `tools`. */
  params?: Record<string, unknown>;
  /** A built-in prompt's fields that each API spells in its own way. `params` go over them. */
  paramsByApi?: Record<ApiName, Record<string, unknown>>;
}

export interface Fixture {
  id: string;
  path?: string;
  diff?: string;
  /** For a job that is not a review, such as the support message to label. */
  input?: string;
  /** A whole request, asked in place of the route's prompt. */
  request?: Record<string, unknown>;
  /** The API that `request` is in: chat unless given. */
  api?: ApiName;
  /** The least severity that a competent reviewer would give: one of the contract's `levels`. */
  floor?: string;
  ceiling?: string;
  /** Values that the answer must have, by JSON pointer. */
  expect?: Record<string, unknown>;
  /** Asked and reported, but unable to strike or halt. */
  advisory?: boolean;
}

/** How a fixture's reply counts in a run. */
export type Grade =
  | { kind: 'pass'; severity: string | undefined; aboveCeiling: boolean; fenced: boolean }
  | { kind: 'below_floor'; severity: string; fenced: boolean }
  | { kind: 'contract_failure'; violations: Violation[] };

/**
 * The reply, in the bot's own format, that says a request was not reviewed. `cause` is the gateway's own words, and
 * `queueId` is `none` for a request that could not be queued.
 */
export type Notice = (hold: Hold) => Choice;

export type Hold = { queueId: string; cause: string } & Pick<JudgeContext, 'requestText' | 'declared'>;

/** All that a built-in contract name stands for. */
export interface Preset {
  contract: Contract;
  prompt: Prompt;
  /** The API that the bot speaks, if not chat. */
  api?: ApiName;
  /** Puts a shipped fixture, whose floor is low, medium or high, on this contract's scale. */
  adapt(fixture: Fixture): Fixture;
  notice: Notice;
  /** True for a bot that swallows HTTP errors. */
  noticeByDefault: boolean;
  /** True for the first message of one of the bot's prompts that is answered outside the contract. Never for its review prompt, whatever the diff says. */
  isProse?: (firstMessage: string) => boolean;
}
