import { expect, test } from 'vitest';
import { FINDING, FINDINGS, startScripted } from '../protocol/scripted-gateway.ts';
import type { Play } from '../support/upstream.ts';
import { DIALECTS, opening } from './dialects.ts';

const ANSWER = JSON.stringify(FINDING);
const { schema } = FINDINGS.contract;
const PROSE = 'This is a critical SQL injection.';
const sse = (...events: unknown[]) => ({
  sse: events.map((event) => (typeof event === 'string' ? `${event}\n\n` : `data: ${JSON.stringify(event)}\n\n`)),
});
const message = (text: string, id = 'msg_1') => ({ id, type: 'message', content: [{ type: 'output_text', text }] });
const response = (...output: object[]) => ({ body: { status: 'completed', output } });
const blocks = (stop_reason: string, ...content: object[]) => ({ body: { stop_reason, content } });
const begun = (text: string) => [
  { type: 'message_start', message: { id: 'msg_1', content: [] } },
  { type: 'content_block_start', index: 0, content_block: { type: 'text', text } },
];
const calls = (count: number, name: string, json?: string) => {
  const each = (call: (id: string) => object) => Array.from({ length: count }, (_, at) => call(`call_${at}`));
  const tool_calls = each((id) => ({ id, function: { name, arguments: json } }));
  return {
    chat: { body: { choices: [{ message: { tool_calls }, finish_reason: 'tool_calls' }] } },
    responses: response(...each((call_id) => ({ type: 'function_call', call_id, name, arguments: json }))),
    messages: blocks('tool_use', ...each((id) => ({ type: 'tool_use', id, name, input: json && JSON.parse(json) }))),
  };
};
const FORCED = { chat: 'required', responses: 'required', messages: { type: 'any' } };

/** One model under `contract: request`, and a fallback, which is asked only after a fault. */
async function start() {
  const route = { contract: 'request', models: ['a'], fallback: ['b'] };
  const gateway = await startScripted({ a: {}, b: { status: 400 } }, { route });
  const ask = async (api: string, play: Play, fields?: object) => {
    const dialect = DIALECTS.find(({ name }) => name === api)!;
    gateway.upstream.answer('a', play);
    const before = gateway.upstream.calls();
    const reply = await gateway.ask(dialect.path, {
      ...dialect.body([opening()]),
      ...(fields ?? dialect.format(schema)),
    });
    const { code, reason } = reply.body?.error ?? {};
    return { ...reply, end: reason ?? code ?? 'delivered', calls: gateway.upstream.calls() - before };
  };
  return { ...gateway, ask };
}

test("whatever shows the model's or a filter's say is held after one call", async () => {
  const { ask } = await start();
  const overloaded = 'event: error\ndata: {"type":"error","error":{"type":"api_error","message":"Failed."}}';
  const incomplete = (reason: string) => ({
    body: { status: 'incomplete', incomplete_details: { reason }, output: [] },
  });
  const cases: [string, Play, string][] = [
    ['responses', sse({ type: 'response.output_text.delta', delta: PROSE }, 'data: [DONE]'), 'violation'],
    ['messages', sse(...begun(PROSE), 'data: [DONE]'), 'violation'],
    ['chat', sse({ choices: [{ delta: {}, finish_reason: 'content_filter' }] }, overloaded), 'refusal'],
    [
      'messages',
      sse(...begun(''), { type: 'message_delta', delta: { stop_reason: 'refusal' } }, overloaded),
      'refusal',
    ],
    ['responses', incomplete('PROHIBITED_CONTENT'), 'refusal'],
    ['messages', blocks('server_timeout', { type: 'text', text: '{"severity":"lo' }), 'violation'],
  ];
  const ends = [];
  for (const [api, play] of cases) ends.push(await ask(api, play).then(({ end, calls }) => [api, end, calls]));
  expect(ends).toEqual(cases.map(([api, , end]) => [api, end, 1]));

  const search = { type: 'web_search_call', call_id: 'call_1', status: 'completed' };
  const searching = { ...DIALECTS[1]!.format(schema), tools: [{ type: 'web_search' }] };
  expect((await ask('responses', response(message(PROSE), search), searching)).end).toBe('violation');
  const cut = sse({ type: 'response.output_text.delta', delta: '{"severity":' }, 'data: [DONE]');
  expect((await ask('responses', cut)).end).toBe('unreachable');
});

test("a chat agent's call of a custom tool is a step", async () => {
  const { ask } = await start();
  const call = { id: 'call_1', type: 'custom', custom: { name: 'shell', input: 'git diff' } };
  const fields = { ...DIALECTS[0]!.format(schema), tools: [{ type: 'custom', custom: { name: 'shell' } }] };
  const pieces = [{ ...call, custom: { name: 'shell', input: 'git' } }, { custom: { input: ' diff' } }];
  const chunks = pieces.map((piece) => ({ choices: [{ delta: { tool_calls: [{ index: 0, ...piece }] } }] }));
  const play = sse(...chunks, { choices: [{ delta: {}, finish_reason: 'tool_calls' }] }, 'data: [DONE]');
  expect((await ask('chat', play, fields)).body.choices[0].message.tool_calls).toEqual([call]);
});

test('an answer in pieces reaches a client that reads only one piece', async () => {
  const { ask } = await start();
  for (const pieces of [
    [ANSWER, ''],
    ['', ANSWER],
    [ANSWER.slice(0, 9), ANSWER.slice(9)],
  ]) {
    const { output } = (await ask('responses', response(...pieces.map((text, at) => message(text, `msg_${at}`))))).body;
    expect(output).toMatchObject([{ content: [{ text: ANSWER }] }]);
    const { content } = (await ask('messages', blocks('end_turn', ...pieces.map((text) => ({ type: 'text', text })))))
      .body;
    expect(content).toEqual([{ type: 'text', text: ANSWER }]);
  }
});

test("in each API, a request's own contract is beyond doubt, and sizes have their limits", async () => {
  const { ask, upstream } = await start();
  for (const { name: api, tool, format } of DIALECTS) {
    const forcing = (...tools: object[]) => ({ tools, tool_choice: FORCED[api] });
    const report = forcing(tool('report', schema));
    const named = {
      chat: { function: { name: 'report' } },
      responses: { type: 'function', name: 'report' },
      messages: { type: 'tool', name: 'report' },
    };
    const twice = (other: object) => ({
      tools: [tool('report', schema), tool('report', other)],
      tool_choice: named[api],
    });
    const field = Object.keys(format(schema))[0]!.toUpperCase();
    const good = calls(1, 'report', ANSWER)[api];
    const ends = {
      misnamed: await ask(api, calls(1, 'report_', '{}')[api], report),
      noParameters: await ask(api, calls(1, 'done')[api], forcing(tool('done', { type: 'object' }))),
      lostArguments: await ask(api, calls(1, 'report')[api], report),
      repeatedField: await ask(api, good, { ...format(schema), [field]: null }),
      sameToolTwice: await ask(api, calls(1, 'report', '{}')[api], twice(schema)),
      sharedName: await ask(api, good, twice({})),
      manyCalls: await ask(api, calls(2049, 'report', '{}')[api], report),
      manyValues: await ask(api, good, { padding: Array(100_000).fill(0) }),
      manyKeys: await ask(api, good, { padding: { ...Array(20_001).fill(0) } }),
      manyFields: await ask(api, good, { ...Array(1000).fill(0) }),
    };
    expect([api, Object.fromEntries(Object.entries(ends).map(([name, { end }]) => [name, end]))]).toEqual([
      api,
      {
        misnamed: 'violation',
        noParameters: 'delivered',
        lostArguments: 'violation',
        repeatedField: api === 'messages' ? 'duplicate_key' : 'invalid_schema',
        sameToolTwice: 'violation',
        sharedName: 'invalid_schema',
        manyCalls: 'unreachable',
        manyValues: 'request_too_large',
        manyKeys: 'request_too_large',
        manyFields: 'request_too_large',
      },
    ]);
  }
  const prose = { body: { choices: [{ message: { content: PROSE }, finish_reason: 'stop' }] } };
  expect((await ask('chat', prose, { guided_json: JSON.stringify(schema) })).end).toBe('violation');
  expect(upstream.calls('b')).toBe(DIALECTS.length);
});
