import { describe, expect, it } from 'vitest';
import { compileContract, requestContract } from '../../src/contract/compile.ts';
import { grade } from '../../src/contract/grade.ts';
import { noticeFor, templateNotice } from '../../src/contract/notice.ts';
import { DIALECTS } from '../apis/dialects.ts';
import { object, said } from './replies.ts';
import { asking, calling, forcing, forcingAny, summary, TASK } from './requests.ts';

const FINDING = object({ severity: { enum: ['low', 'high'] }, file: { type: 'string' } }, { required: ['severity'] });
const READ = object({ path: { type: 'string' } }, { required: ['path'] });
const HIGH = { severity: 'high' };
const severity = { at: '/severity', levels: ['low', 'high'] };

const inMessage = compileContract({ schema: FINDING, agent: true, severity });
const inTool = compileContract({ schema: FINDING, agent: true, tool: 'report', severity });
const fromRequest = requestContract();
const [chat, responses, messages] = DIALECTS as [any, any, any];

describe.each(DIALECTS)('in $name', (dialect) => {
  const tools = [dialect.tool('read', READ), dialect.tool('report', FINDING)];
  const context = asking(dialect, { tools });
  const after = (name: string, given: unknown, ...more: object[]) =>
    asking(dialect, { tools }, [TASK, ...dialect.ran({ id: 'c1', name, arguments: given }, 'ok'), ...more]);

  it.each([
    [calling(['read', { path: 'a' }]), 'step'],
    [calling(['read', { path: 1 }]), 'step step:type:path'],
    [calling(['read', '{"path":']), 'step step:unparseable'],
    [calling(['read', '']), 'step step:missing:path'],
    [calling(['shell_call', 'ls']), 'step'],
    [said('Searching.', { finish: 'paused' }), 'step'],
    [{ ...calling(['read', { path: 'a' }]), finish: 'length' }, 'held truncated'],
    [said(HIGH), 'payload high'],
    [said('All is well.'), 'held unparseable'],
  ])('judges an agent whose payload is its last message: %#', (choice, expected) => {
    expect(summary(inMessage, choice, context)).toBe(expected);
  });

  it.each([
    [calling(['read', { path: 'a' }]), 'step'],
    [calling(['report', { severity: 'low' }], ['report', HIGH], ['read', {}]), 'payload high step:missing:path'],
    [calling(['report', HIGH], ['report', { severity: 'warning' }]), 'held enum:severity'],
    [said(HIGH), 'held missing_tool_call'],
  ])('judges an agent whose payload is a call: %#', (choice, expected) => {
    expect(summary(inTool, choice, context)).toBe(expected);
  });

  it('lets an agent end in prose only after a valid payload in the same task', () => {
    const ending = (earlier, choice = said('Done.')) => summary(inTool, choice, earlier);
    expect(ending(after('report', HIGH))).toBe('unchecked');
    expect(ending(after('report', HIGH), said('Do', { finish: 'length' }))).toBe('held truncated');
    expect(ending(after('read', HIGH))).toBe('held missing_tool_call');
    expect(ending(after('report', { severity: 'warning' }))).toBe('held missing_tool_call');
    expect(ending(after('report', HIGH, { role: 'user', content: 'Now b.js.' }))).toBe('held missing_tool_call');
  });

  it("takes the payload from the request's output schema, or else from the tool that it forces", () => {
    const both = asking(dialect, { tools, ...dialect.format(FINDING) });
    expect(summary(fromRequest, said(HIGH), both)).toBe('payload');
    expect(summary(fromRequest, said({}), both)).toBe('held missing:severity');
    const toolless = asking(dialect, dialect.format(FINDING));
    expect(summary(fromRequest, calling(['report', HIGH]), toolless)).toBe('held uncovered_tool_call');
    expect(summary(fromRequest, calling(['report', {}]), both)).toBe('step step:missing:severity');
    for (const more of [
      { tools, ...forcing(dialect, 'report') },
      { tools: tools.slice(1), ...forcingAny(dialect) },
    ]) {
      const forced = asking(dialect, more, [TASK, ...dialect.ran({ id: 'c1', name: 'report', arguments: HIGH }, 'ok')]);
      expect(summary(fromRequest, calling(['report', HIGH]), forced)).toBe('payload');
      expect(summary(fromRequest, calling(['report', {}]), forced)).toBe('held missing:severity');
      expect(summary(fromRequest, said(HIGH), forced)).toBe('held missing_tool_call');
    }
  });

  it('holds nothing of a request that declares no payload', () => {
    for (const open of [context, asking(dialect), asking(dialect, { tools, ...forcingAny(dialect) })]) {
      expect(fromRequest.bind(open.declared).kind).toBe('unchecked');
      expect(summary(fromRequest, said('Hel', { finish: 'length' }), open)).toBe('unchecked');
    }
    expect(summary(fromRequest, calling(['read', {}]), context)).toBe('step step:missing:path');
  });

  it("applies severity and grounding beside the request's schema", () => {
    const contract = compileContract({ schema: 'request', severity, grounded: ['/file'] });
    const judge = (reply, schema: object = FINDING) =>
      summary(contract, said(reply), asking(dialect, dialect.format(schema)));
    expect(judge({ ...HIGH, file: 'src/a.js' })).toBe('payload high');
    expect(judge(HIGH)).toBe('payload high');
    expect(judge({ ...HIGH, file: 'src/b.js' })).toBe('held ungrounded:file');
    expect(judge({ severity: 'warning', file: 'src/a.js' }, {})).toBe('held level:severity');
    expect(judge({ path: 'a' }, READ)).toBe('held missing:severity ungrounded:file');
  });

  it('sends a notice only if it fits the request, and to an agent only once', () => {
    const contract = compileContract({ schema: 'request', agent: true, tool: 'report', severity });
    const notice = templateNotice(contract, { ...HIGH, file: '{{queueId}}' });
    const sent = (asked) => noticeFor(contract, notice, { queueId: 'q1', cause: 'held', ...asked });
    const [{ id, function: call }] = sent(context)!.toolCalls as [any];
    expect(call).toEqual({ name: 'report', arguments: '{"severity":"high","file":"q1"}' });
    expect(sent(after('report', HIGH))).toBeDefined();
    expect(sent(asking(dialect, { tools: [dialect.tool('report', READ)] }))).toBeUndefined();
    const told = dialect.ran({ id, name: 'report', arguments: JSON.parse(call.arguments) }, 'ok');
    expect(sent(asking(dialect, { tools }, [TASK, ...told]))).toBeUndefined();
  });
});

it.each([
  [chat, { response_format: { type: 'json_object' } }, { type: ['object', 'array'] }],
  [chat, { response_format: { type: 'json_object', schema: READ } }, READ],
  [chat, { structured_outputs: { json: READ } }, READ],
  [chat, { functions: [{ name: 'read', parameters: READ }], function_call: { name: 'read' } }, READ],
  [responses, { text: { format: { type: 'json_object' } } }, { type: ['object', 'array'] }],
  [responses, { tools: [{ type: 'namespace', tools: [responses.tool('read', READ)] }], tool_choice: 'required' }, READ],
  [
    responses,
    { input: [{ type: 'additional_tools', tools: [responses.tool('read', READ)] }], ...forcing(responses, 'read') },
    READ,
  ],
  [
    responses,
    {
      input: [TASK, { type: 'tool_search_output', tools: [responses.tool('read', READ)] }],
      ...forcing(responses, 'read'),
    },
    READ,
  ],
  [messages, { output_format: { type: 'json_schema', schema: READ } }, READ],
  [chat, { response_format: { type: 'text' }, tools: 7, tool_choice: [null] }, undefined],
  [responses, { tools: [{ type: 'web_search' }, responses.tool('read', READ)], tool_choice: 'required' }, undefined],
  [
    messages,
    { tools: [{ type: 'web_search_20250305', name: 'web_search' }], ...forcing(messages, 'web_search') },
    undefined,
  ],
])('finds what a request declares: %#', (dialect, more, schema) => {
  const binding: any = fromRequest.bind(asking(dialect, more).declared);
  expect(binding.kind === 'enforced' ? binding.contract.schema : undefined).toEqual(schema);
});

it('does not take a call that the client refused for the payload', () => {
  const [call, result] = messages.ran({ id: 'c1', name: 'report', arguments: HIGH }, 'No such file.');
  result.content[0].is_error = true;
  expect(summary(inTool, said('Done.'), asking(messages, {}, [TASK, call, result]))).toBe('held missing_tool_call');
});

describe('what is delivered', () => {
  const parts: any[] = [{ kind: 'opaque' }, { kind: 'aside', text: 'Hm.' }, { kind: 'text', text: '{}' }];
  const extras = { reasoning: { reasoning_content: 'Hm.' }, parts };
  const shown = (contract, choice, more = {}) =>
    contract.judge([{ ...choice, ...extras }], asking(chat, more)).choices[0];
  const kinds = (choice) => [...choice.parts.map(({ kind }) => kind), ...(choice.reasoning ? ['reasoning'] : [])];

  it("is all of a step, and of a turn that has an agent's payload", () => {
    for (const choice of [calling(['read', {}]), calling(['report', HIGH], ['read', {}])]) {
      expect(shown(inTool, choice)).toEqual({ ...choice, ...extras });
    }
  });

  it('has no asides in a judged message, and has reasoning only if the client sends it back', () => {
    const plain = compileContract({ schema: FINDING });
    expect(kinds(shown(inMessage, said(HIGH)))).toEqual(['opaque', 'text', 'reasoning']);
    expect(kinds(shown(plain, said(HIGH), { tools: [chat.tool('read', READ)] }))).toEqual([
      'opaque',
      'text',
      'reasoning',
    ]);
    expect(kinds(shown(plain, said(HIGH)))).toEqual(['text']);
    expect(summary(plain, said(HIGH, { finish: 'paused' }), asking(chat))).toBe('held unfinished');
  });
});

it('passes no fixture on a step or an unchecked reply', () => {
  for (const [contract, choice] of [
    [inMessage, calling(['read', {}])],
    [fromRequest, said('Hello.')],
  ] as const) {
    expect(grade(contract, { id: 'a' }, contract.judge([choice], asking(chat))).kind).toBe('contract_failure');
  }
});

it.each([
  [{ schema: FINDING, tool: 'report', optional: true }, /agent: true/],
  [{ schema: 'request', format: 'yaml' }, /for JSON/],
])('refuses the contract %j', (spec: any, message) => {
  expect(() => compileContract(spec)).toThrow(message);
});
