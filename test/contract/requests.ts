import { judgeContext } from '../../src/protocol/declared.ts';
import { protocolNamed } from '../../src/protocol/index.ts';
import { requestOf } from '../../src/protocol/request.ts';
import type { Dialect } from '../apis/dialects.ts';
import { said } from './replies.ts';

export const TASK = { role: 'user', content: 'Review src/a.js.' };

/** What a contract is told of a request in this API. */
export const asking = (dialect: Dialect, more: object = {}, turns: object[] = [TASK]) =>
  judgeContext(requestOf(protocolNamed(dialect.name), { ...dialect.body(turns), ...more }));

export const forcing = ({ name: api }: Dialect, name: string) =>
  ({
    chat: { tool_choice: { type: 'function', function: { name } } },
    responses: { tool_choice: { type: 'function', name } },
    messages: { tool_choice: { type: 'tool', name } },
  })[api];

export const forcingAny = ({ name }: Dialect) => ({ tool_choice: name === 'messages' ? { type: 'any' } : 'required' });

/** A choice that calls tools, each given as its name and arguments. */
export const calling = (...calls: [string, unknown][]) =>
  said('Let me see.', {
    finish: 'tool_calls',
    toolCalls: calls.map(([name, given], index) => ({
      id: `call_${index}`,
      type: 'function',
      function: { name, arguments: typeof given === 'string' ? given : JSON.stringify(given) },
    })),
  });

/** How a reply was judged, then its level and its steps' violations; or else the codes that hold it. */
export function summary(contract, choice, context): string {
  const verdict = contract.judge([choice], context);
  if (verdict.kind !== 'pass') return `held ${verdict.violations.map(({ code }) => code).join(' ')}`;
  const levels = verdict.answers.flatMap(({ level }) => contract.levels[level] ?? []);
  return [verdict.judged, ...levels, ...(verdict.stepViolations ?? []).map(({ code }) => code)].join(' ');
}
