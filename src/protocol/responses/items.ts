import { randomUUID } from 'node:crypto';
import type { Choice, Declared, Part, ToolCall } from '../../contract/types.ts';
import { asList } from '../../json/access.ts';
import { isObject } from '../../json/object.ts';
import { declaredBy } from '../declared.ts';
import { absentArguments, NO_ARGUMENTS } from '../no-arguments.ts';
import type { Body, ModelRequest } from '../types.ts';

export const newId = (prefix: string): string => `${prefix}_${randomUUID().replaceAll('-', '')}`;

const name = (given: unknown): string => (typeof given === 'string' ? given : '');

/** The parts of a message or of a piece of reasoning. */
export function contentOf({ content }: Body): Body[] {
  return asList(content ?? []).map((part) => (isObject(part) ? part : { type: 'output_text', text: part }));
}

/** Built-in tools that a client can run. Any other item is the provider's own work, and so cannot turn an answer into a step. */
const RUN_BY_CLIENT = new Set<unknown>([
  'apply_patch_call',
  'computer_call',
  'local_shell_call',
  'shell_call',
  'tool_search_call',
]);

const isMessage = ({ type }: Body): boolean => type === 'message' || type === undefined;
const isToolWork = (item: Body): boolean => !isMessage(item) && item.type !== 'reasoning' && item.type !== 'compaction';

/** OpenAI refuses a message that is sent back without the reasoning item before it, and a compaction stands for the history. */
function sealedOf({ type, id, encrypted_content }: Body): { sealed: Body } | undefined {
  if (type === 'reasoning') return { sealed: { id, type, summary: [], encrypted_content } };
  return type === 'compaction' ? { sealed: { id, type, encrypted_content } } : undefined;
}

/** Reads a response's output items as one choice. */
export class OutputReader {
  /** Names the first part that has no normalised form. */
  foreign: string | undefined = undefined;
  /** A message or a call says that it is incomplete. */
  cut = false;
  private content: string | null = null;
  private refusal: string | null = null;
  private readonly toolCalls: ToolCall[] = [];
  private readonly parts: Part[] = [];
  private readonly logprobs: unknown[][] = [];
  private readonly lastMessage: number;
  /** The ids of the calls whose output is in the reply too. */
  private readonly answered: Set<unknown>;
  private readonly declared: Declared;
  private customTools: Set<unknown> | undefined = undefined;

  constructor(
    output: Body[],
    private readonly request: ModelRequest,
  ) {
    this.declared = declaredBy(request);
    this.lastMessage = output.findLastIndex(isMessage);
    this.answered = new Set(output.filter(({ type }) => name(type).endsWith('_output')).map(({ call_id }) => call_id));
    const calls = output.map((item, index) => this.isForClient(item, index));
    // A message from before a tool that the provider ran, with another after it, is a remark on the way.
    const lastTool = output.findLastIndex(
      (item, index) => isToolWork(item) && !calls[index] && index < this.lastMessage,
    );
    for (const [index, item] of output.entries()) {
      if (isMessage(item)) this.addMessage(item, item.phase ? item.phase === 'commentary' : index < lastTool);
      else if (calls[index]) this.addCall(item);
      else this.parts.push({ kind: 'opaque', wire: item, ...sealedOf(item) });
    }
  }

  toChoice(): Choice {
    const { content, refusal, toolCalls, parts } = this;
    const choice: Choice = { content, toolCalls, refusal, finish: toolCalls.length > 0 ? 'tool_calls' : 'stop', parts };
    if (this.logprobs.length > 0) choice.logprobs = this.logprobs.flat();
    return choice;
  }

  /**
   * Whether the client is to act on an item. A model does not write on past such a call, so one that a message follows
   * was run by the provider, as xAI's searches are, though they come as custom calls.
   */
  private isForClient(item: Body, index: number): boolean {
    const { type, call_id: id } = item;
    if (type === 'function_call' || type === 'mcp_approval_request') return true;
    if (type === 'custom_tool_call') return index > this.lastMessage || this.offersCustomTool(item.name);
    const isCall = RUN_BY_CLIENT.has(type) && Boolean(id) && item.execution !== 'server';
    return isCall && index > this.lastMessage && !this.answered.has(id);
  }

  private offersCustomTool(tool: unknown): boolean {
    this.customTools ??= new Set(
      [this.request.field('tools')]
        .flat()
        .flatMap((each) => (isObject(each) && each.tools) || each)
        .flatMap((each) => (isObject(each) && each.type === 'custom' ? [each.name] : [])),
    );
    return this.customTools.has(tool);
  }

  private addMessage(item: Body, aside: boolean): void {
    this.cut ||= item.status === 'incomplete';
    const message = { id: name(item.id) || newId('msg'), phase: name(item.phase) || undefined };
    for (const part of contentOf(item)) {
      const { type, text, refusal, annotations, logprobs } = part;
      if (type === 'refusal') this.refusal = (this.refusal ?? '') + (name(refusal) || 'No reason was given.');
      else if ((type === 'output_text' || type === 'text') && typeof text === 'string') {
        const wire = { ...message, annotations: [annotations].flat().filter(isObject) };
        this.parts.push({
          kind: aside ? 'aside' : 'text',
          text,
          wire,
          ...(wire.annotations.length > 0 && { cited: true }),
        });
        if (aside) continue;
        this.content = (this.content ?? '') + text;
        if (Array.isArray(logprobs) && logprobs.length > 0) this.logprobs.push(logprobs);
      } else if (type !== 'reasoning_text' && !(type === 'output_text' && text == null)) {
        this.foreign ??= 'a part of a message that is not text';
      }
    }
  }

  /** A built-in tool, such as the shell, is called by the name of its type. */
  private addCall(item: Body): void {
    this.cut ||= item.status === 'incomplete';
    const id = name(item.call_id) || name(item.id) || newId('call');
    const field = ARGUMENTS.get(item.type);
    let called = {
      name: name(item.type),
      arguments: JSON.stringify(item.action ?? item.operation ?? item.arguments ?? {}),
    };
    let wire = item;
    if (field) {
      const { [field]: written, ...rest } = item;
      if (written != null && typeof written !== 'string') this.foreign ??= 'a tool call whose arguments are not text';
      if (!name(item.name)) this.foreign ??= 'a tool call with no name';
      called = { name: name(item.name), arguments: name(written) };
      if (item.type === 'function_call' && NO_ARGUMENTS.test(called.arguments))
        called.arguments = absentArguments(this.declared, called.name);
      wire = rest;
    }
    this.toolCalls.push({ id, type: 'function', function: called });
    this.parts.push({ kind: 'call', id, wire });
  }
}

/** Where the calls of the client's own tools have what the model wrote. */
export const ARGUMENTS = new Map<unknown, string>([
  ['function_call', 'arguments'],
  ['custom_tool_call', 'input'],
]);
