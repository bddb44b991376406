import { randomUUID } from 'node:crypto';
import type { Choice, Part, ToolCall } from '../../contract/types.ts';
import { parseJson } from '../../json/object.ts';
import { endOf } from '../text-mark.ts';
import type { Body } from '../types.ts';

const STARTS_ANSWER = /^\s*[[{`]/;

/** One content block, as it stands after the deltas so far. */
export class Block {
  /** Its text, or its input's JSON. */
  private streamed = '';
  private readonly citations: unknown[] = [];

  /** `input` is the JSON of a call's input, where that came with the block. */
  constructor(
    readonly fields: Body,
    private readonly input = '{}',
  ) {}

  /** Gives the size of what was added, or undefined for a delta that this block cannot take. */
  add(delta: Body, keep: boolean): number | undefined {
    const { fields } = this;
    switch (delta.type) {
      case 'text_delta':
        if (fields.type !== 'text') return undefined;
        // Of a live stream's text, only the end is needed, to know the conversation by.
        if (!keep) this.streamed = endOf(this.streamed);
        return this.append(delta.text, true);
      case 'input_json_delta':
        return fields.type === 'text' ? undefined : this.append(delta.partial_json, keep || fields.type === 'tool_use');
      case 'thinking_delta':
      case 'signature_delta':
        return this.think(delta, keep);
      case 'citations_delta':
        if (keep) this.citations.push(delta.citation);
        return 1;
      case 'compaction_delta': {
        if (fields.type !== 'compaction') return undefined;
        const { type: _type, ...summary } = delta;
        Object.assign(fields, summary);
        return 1;
      }
      default:
        return undefined;
    }
  }

  get text(): string {
    return (typeof this.fields.text === 'string' ? this.fields.text : '') + this.streamed;
  }

  get json(): string {
    return this.streamed.trim() || this.input;
  }

  /** A text block's other fields. */
  get textFields(): Body | undefined {
    const citations = [this.fields.citations ?? [], this.citations].flat();
    return citations.length > 0 ? { citations } : undefined;
  }

  /** Any other block, whole. */
  get opaque(): Body {
    return this.streamed ? { ...this.fields, input: parseJson(this.streamed) ?? this.fields.input } : this.fields;
  }

  private append(text: unknown, keep: boolean): number | undefined {
    if (typeof text !== 'string') return undefined;
    if (keep) this.streamed += text;
    return text.length;
  }

  /** Some relays put these deltas in a text block, where clients ignore them. Hidden thinking comes as empty deltas, which show progress all the same. */
  private think({ thinking, signature }: Body, keep: boolean): number {
    const { fields } = this;
    const added = typeof thinking === 'string' ? thinking : '';
    const signed = typeof signature === 'string' ? signature : '';
    if (keep && fields.type === 'thinking') {
      fields.thinking = `${fields.thinking ?? ''}${added}`;
      if (signed) fields.signature = signed;
    }
    return added.length + signed.length || 1;
  }
}

/** Remarks on the way to a provider's own tools, such as "I'll search for that", stand before the answer and are no part of it. */
function answerStart(blocks: Block[]): number {
  const isText = (block: Block): boolean => block.fields.type === 'text';
  const lastText = blocks.findLastIndex(isText);
  const start = blocks.findLastIndex(({ fields }, index) => index < lastText && 'tool_use_id' in fields) + 1;
  return blocks.slice(0, start).some((block) => isText(block) && STARTS_ANSWER.test(block.text)) ? 0 : start;
}

/** `answersInJson` lets prose be told from the answer. */
export function contentOf(blocks: Block[], answersInJson: boolean): Pick<Choice, 'content' | 'toolCalls' | 'parts'> {
  const start = answersInJson ? answerStart(blocks) : 0;
  const calls = new Map<string, ToolCall>();
  let content: string | null = null;
  const parts = blocks.map((block, index): Part => {
    const { type, id: given, name, caller, toolset_name } = block.fields;
    if (type === 'text') {
      const { text, textFields: wire } = block;
      if (index >= start) content = (content ?? '') + text;
      return { kind: index >= start ? 'text' : 'aside', text, ...(wire && { wire, cited: true }) };
    }
    if (type !== 'tool_use') return { kind: 'opaque', wire: block.opaque };
    const id = typeof given === 'string' && given && !calls.has(given) ? given : `toolu_${randomUUID()}`;
    calls.set(id, { id, type: 'function', function: { name: name as string, arguments: block.json } });
    return { kind: 'call', id, ...(((caller || toolset_name) && { wire: { caller, toolset_name } }) as object) };
  });
  return { content, toolCalls: [...calls.values()], parts };
}
