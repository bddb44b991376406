import { digest } from '../json/digest.ts';
import type { CompiledContract } from './judge.ts';
import type { Choice, Contract } from './types.ts';
import { writeYaml } from './write-yaml.ts';

export const finalMessage = (content: string): Choice => ({ content, toolCalls: [], refusal: null, finish: 'stop' });

function write(value: unknown, format: Contract['format']): string {
  if (typeof value === 'string') return value;
  return format === 'yaml' ? writeYaml(value) : (JSON.stringify(value) ?? '');
}

export function compose({ format, tool, callNeeded }: CompiledContract, value: unknown): Choice {
  const text = write(value, format);
  // Where an agent may end without a call, prose is how a person says that there is nothing to report.
  if (tool === undefined || (callNeeded === 'never' && typeof value === 'string' && !/^\s*[[{]/.test(text))) {
    return finalMessage(text);
  }
  const call = { id: `call_${digest(text)}`, type: 'function', function: { name: tool, arguments: text } } as const;
  return { content: null, toolCalls: [call], refusal: null, finish: 'tool_calls' };
}
