import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { accumulateResponse } from 'openai/lib/responses/ResponseAccumulator';
import { describe, expect, test } from 'vitest';
import { requestOf } from '../../src/protocol/request.ts';
import { responses } from '../../src/protocol/responses/index.ts';
import { tokensOf } from '../../src/protocol/usage.ts';
import type { Play } from '../support/upstream.ts';
import { completionOf, expectKind, faultOf, useProvider } from '../upstream/rig.ts';
import { eventsOf } from './dialects.ts';

const provider = useProvider();
const ANSWER = '{"severity":"high"}';

const text = (words: string, more = {}) => ({
  type: 'output_text',
  text: words,
  annotations: [],
  logprobs: [],
  ...more,
});
const message = (words: string, more = {}) => ({
  id: 'msg_1',
  type: 'message',
  status: 'completed',
  role: 'assistant',
  content: [text(words)],
  ...more,
});
const call = (more = {}) => ({
  id: 'fc_1',
  type: 'function_call',
  status: 'completed',
  call_id: 'call_1',
  name: 'report',
  arguments: ANSWER,
  ...more,
});
const REASONING = {
  id: 'rs_1',
  type: 'reasoning',
  summary: [{ type: 'summary_text', text: 'Hm.' }],
  encrypted_content: 'e1',
};
const SEARCH = { id: 'ws_1', type: 'web_search_call', status: 'completed', action: { type: 'search', query: 'q' } };

const response = (output: unknown, more = {}) => ({
  id: 'resp_1',
  object: 'response',
  created_at: 1,
  model: 'm',
  status: 'completed',
  error: null,
  incomplete_details: null,
  output,
  ...more,
});
const event = (type: string, fields = {}) => `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;
const added = (item: object | null, output_index?: number) =>
  event('response.output_item.added', { item, output_index });
const done = (item: object, output_index?: number) => event('response.output_item.done', { item, output_index });
const delta = (words: string, more = {}) => event('response.output_text.delta', { delta: words, ...more });
const completed = (output: unknown) => event('response.completed', { response: response(output) });

const asking = (fields = {}) => requestOf(responses, { input: 'Review this.', ...fields });
const ask = (play: Play, fields = {}, more = {}) => provider.ask(play, { request: asking(fields), ...more });
const choiceOf = async (play: Play, fields = {}) => completionOf(await ask(play, fields)).choices[0]!;
const rendered = (completion: any) => JSON.parse(responses.render(completion, undefined));

describe('the answer', () => {
  test.each<[string, object[], string | null]>([
    ['leaves out commentary', [message('Looking.', { phase: 'commentary' }), message(ANSWER, { id: 'msg_2' })], ANSWER],
    ['is never commentary alone', [message(ANSWER, { phase: 'commentary' })], null],
    ["leaves out a remark before the provider's own tool", [message('Searching.'), SEARCH, message(ANSWER)], ANSWER],
    [
      'is every other message, so that a second cannot hide the first',
      [message('{"a":1}'), message('{"a":2}')],
      '{"a":1}{"a":2}',
    ],
    ['is never reasoning', [{ ...REASONING, content: [{ type: 'reasoning_text', text: ANSWER }] }], null],
    [
      'may be a bare string, or parts called text',
      [message('', { content: '{"a"' }), message('', { content: [{ type: 'text', text: ':1}' }] })],
      '{"a":1}',
    ],
  ])('%s', async (_title, output, content) => {
    expect((await choiceOf({ body: response(output) })).content).toBe(content);
  });

  test('reaches the client only as it was validated, with its citations moved', async () => {
    const cited = { type: 'url_citation', url: 'https://example.com', start_index: 9, end_index: 19 };
    const fenced = `\`\`\`json\n${ANSWER}\n\`\`\``;
    const output = [REASONING, message('', { content: [text(fenced, { annotations: [cited] })], note: 'unjudged' })];
    const completion = completionOf(
      await ask({ body: response(output, { output_text: fenced, service_tier: 'flex' }) }),
    );
    const judged = { ...completion, choices: [{ ...completion.choices[0]!, content: ANSWER }] };
    expect(rendered(judged)).toMatchObject({ id: 'resp_1', service_tier: 'flex' });
    expect(rendered(judged).output).toEqual([
      REASONING,
      message('', { content: [text(ANSWER, { annotations: [{ ...cited, start_index: 1, end_index: 11 }] })] }),
    ]);
    expect(responses.render(judged, undefined) + responses.renderEvents(judged, asking())).not.toMatch(/```|unjudged/);
  });
});

describe('a call', () => {
  const shell = {
    id: 'sh_1',
    type: 'shell_call',
    call_id: 'call_1',
    status: 'completed',
    action: { commands: ['ls'] },
  };
  const custom = {
    id: 'ct_1',
    type: 'custom_tool_call',
    status: 'completed',
    call_id: 'call_1',
    name: 'find',
    input: 'x',
  };
  test.each<[string, object[], string[], object?]>([
    ['of a function', [call({ namespace: 'files' })], ['report']],
    ['of a function, twice with one id', [call(), call({ name: 'other', arguments: '{}' })], ['report', 'other']],
    ['of a custom tool', [custom], ['find']],
    [
      'of an offered custom tool, before a message',
      [custom, message('Done.')],
      ['find'],
      { tools: [{ type: 'custom', name: 'find' }] },
    ],
    ["of the client's shell", [shell], ['shell_call']],
    [
      'for approval',
      [{ id: 'mcpr_1', type: 'mcp_approval_request', name: 'report', arguments: '{}' }],
      ['mcp_approval_request'],
    ],
    ["of the provider's shell", [shell, { id: 'sho_1', type: 'shell_call_output', call_id: 'call_1', output: [] }], []],
    ["of the provider's search", [SEARCH, message(ANSWER)], []],
    ["of the provider's search, as a custom tool", [custom, message(ANSWER)], []],
  ])('%s is left to whoever runs it, and comes back as it was', async (_title, output, names, fields) => {
    const completion = completionOf(await ask({ body: response(output) }, fields));
    expect(completion.choices[0]!.toolCalls.map((each) => each.function.name)).toEqual(names);
    expect(rendered(completion).output).toEqual(output);
  });
});

describe('a stream', () => {
  const empty = message('', { content: [] });
  test.each<[string, string[]]>([
    [
      'whose last event has no output',
      [added(empty, 0), delta(ANSWER, { output_index: 0 }), done(message(ANSWER), 0), completed([])],
    ],
    ['of its last event alone', [completed([message(ANSWER)])]],
    ['of deltas alone', [delta('{"severity"'), delta(':"high"}'), completed(undefined)]],
    [
      'with no indexes',
      [added(empty), delta(ANSWER, { item_id: 'msg_1' }), done(message(ANSWER)), completed([message(ANSWER)])],
    ],
    [
      'with a new id in each event',
      [
        added(empty, 0),
        delta(ANSWER, { item_id: 'a', output_index: 0 }),
        done(message(ANSWER, { id: 'b' }), 0),
        completed([message(ANSWER, { id: 'c' })]),
      ],
    ],
    ['that finishes an item twice', [done(message(ANSWER), 0), done(message(ANSWER), 0), completed([])]],
    [
      'that never finishes its item',
      [added(empty, 0), delta('{"sev', { output_index: 0 }), completed([message(ANSWER)])],
    ],
    [
      'with events of its own',
      [
        event('keepalive'),
        added(null, 0),
        event('codex.rate_limits'),
        completed([message(ANSWER)]),
        'data: [DONE]\n\n',
      ],
    ],
  ])('%s gives its answer once', async (_title, sse) => {
    expect((await choiceOf({ sse })).content).toBe(ANSWER);
  });

  test('keeps its items in the order in which they began, each as it was finished', async () => {
    const sse = [
      added({ ...REASONING, encrypted_content: 'e0' }, 0),
      added(empty, 1),
      done(message(ANSWER), 1),
      done(REASONING, 0),
    ];
    const outcome = await ask({
      sse: [...sse, completed([{ ...REASONING, encrypted_content: 'e2' }, message(ANSWER)])],
    });
    expect(rendered(completionOf(outcome)).output).toEqual([REASONING, message(ANSWER)]);
  });

  test('gains the items that only its last event has', async () => {
    const last = completed([SEARCH, { ...REASONING, encrypted_content: 'e2' }, message(ANSWER)]);
    const outcome = await ask({ sse: [done(REASONING, 1), last] });
    expect(rendered(completionOf(outcome)).output).toEqual([SEARCH, REASONING, message(ANSWER)]);
  });

  test.each([
    ['in hidden reasoning', added(REASONING, 1), 'reply'],
    ['after a summary of it', event('response.reasoning_summary_text.delta', { delta: 'Hm.' }), 'reply'],
    ["in the provider's own tool", added(SEARCH, 1), 'reply'],
    ['in its text', delta(' '), 'fault'],
  ])('that falls silent %s has the stall limit only if that is its text', async (_title, last, kind) => {
    const script = async (_received, stream) => {
      stream.write(delta('Looking.') + last);
      if (kind === 'reply') stream.end(await sleep(100, completed([])));
    };
    const outcome = await provider.ask(script, { request: asking({ stream: true }), timeouts: { stall: 20 } });
    expect(outcome).toMatchObject(kind === 'reply' ? { kind } : { fault: { code: 'timeout' } });
  });

  test('that is live goes on as it came, and its last event waits for the release', async () => {
    const sse = [
      event('response.created', { response: response([]) }),
      added(empty, 0),
      delta('Hi'),
      completed([message('Hi')]),
    ];
    let relayed = '';
    const relay = async (frames: string) => {
      relayed += frames;
    };
    const outcome = await ask({ sse }, { stream: true }, { relay, unjudged: true });
    expect([relayed, completionOf(outcome).lastEvent]).toEqual([sse.slice(0, -1).join(''), sse.at(-1)]);
  });

  test("that the gateway writes adds up to its response, in the openai SDK and in the gateway's own reader", async () => {
    const words = fc.string({ unit: 'grapheme', minLength: 1 });
    const item = fc.oneof(
      fc
        .tuple(words, fc.constantFrom(undefined, 'commentary', 'final_answer'))
        .map(([said, phase]) => message(said, { phase })),
      words.map((said) => call({ arguments: JSON.stringify({ said }) })),
      words.map((said) => ({ ...REASONING, content: [{ type: 'reasoning_text', text: said }] })),
      fc.constant(SEARCH),
    );
    const outputs = fc
      .array(item, { maxLength: 6 })
      .map((items) => items.map((each, at) => ({ ...each, id: `i_${at}` })));
    const property = fc.asyncProperty(outputs, async (output) => {
      const stream = responses.renderEvents(completionOf(await ask({ body: response(output) })), asking());
      expect(rendered(completionOf(await ask({ sse: [stream] }))).output).toEqual(output);
      const events = eventsOf(stream);
      expect(events.map((each) => each.sequence_number)).toEqual(events.map((_each, at) => at));
      const pieces = events.filter(({ type }) => !/\.(done|completed)$/.test(type));
      const built = pieces.reduce((snapshot, each) => accumulateResponse(each, snapshot), undefined);
      expect(built.output).toEqual(
        output.map((each) => ({ ...each, status: built.output[Number(each.id.slice(2))].status })),
      );
    });
    await fc.assert(property, { seed: 1, numRuns: 40 });
  });
});

describe('a reply that did not end well', () => {
  const incomplete = (reason?: string) => ({ status: 'incomplete', incomplete_details: reason ? { reason } : null });
  const usage = (input_tokens: number, output_tokens: number) => ({ usage: { input_tokens, output_tokens } });
  const YAML = 'findings:\n  - severity: low';
  test.each<[string, object, string, object?]>([
    ['at its token limit', response([message(ANSWER)], incomplete('max_output_tokens')), 'length'],
    [
      'at its limit, with an error beside it',
      response([], { ...incomplete('max_output_tokens'), error: { message: 'Limit.' } }),
      'length',
    ],
    ['at a filter', response([message(ANSWER)], incomplete('content_filter')), 'content_filter'],
    ['with an incomplete message', response([message(ANSWER, { status: 'incomplete' })]), 'length'],
    ['called completed at its limit', response([message(YAML)], usage(9, 50)), 'length', { max_output_tokens: 50 }],
    ['called completed, below its limit', response([message(YAML)], usage(9, 49)), 'stop', { max_output_tokens: 50 }],
    ['plainly whole at its limit', response([message(ANSWER)], usage(9, 50)), 'stop', { max_output_tokens: 50 }],
    [
      "at llama.cpp's window",
      response([message(YAML)], { ...usage(4000, 96), incomplete_details: undefined }),
      'length',
    ],
    ['of that size, from a server that would say so', response([message(YAML)], usage(4000, 96)), 'stop'],
    ['plainly whole, with an unknown status', response([message(ANSWER)], { status: 'complete' }), 'stop'],
  ])('%s has the right finish', async (_title, body, finish, fields) => {
    expect((await choiceOf({ body }, fields)).finish).toBe(finish);
  });

  test('is incomplete if its last event says so, whatever its status', async () => {
    const last = event('response.incomplete', { response: response([message(ANSWER)]) });
    expect(await ask({ sse: [last] })).toMatchObject({ kind: 'bad_output', code: 'unfinished' });
  });

  test('has the refusal beside its text', async () => {
    const content = [text(ANSWER), { type: 'refusal', refusal: 'No.' }];
    expect((await choiceOf({ body: response([message('', { content })]) })).refusal).toBe('No.');
  });

  test.each<[string, object, string]>([
    ['for an unknown reason', response([message(ANSWER)], incomplete('max_tool_calls')), 'unfinished'],
    ['with an unknown status', response([message(YAML)], { status: 'stopped' }), 'unfinished'],
    ['with audio', response([message('', { content: [{ type: 'output_audio', data: 'AA' }] })]), 'unparseable'],
    ['with arguments that are not text', response([call({ arguments: { severity: 'low' } })]), 'unparseable'],
  ])('%s passes no contract', async (_title, body, code) => {
    expect(expectKind(await ask({ body }), 'bad_output').code).toBe(code);
  });

  const failed = (code: string) => response([], { status: 'failed', error: { code, message: 'It went wrong.' } });
  const deep = `${'['.repeat(100_000)}${']'.repeat(100_000)}`;
  test.each<[string, Play, string]>([
    ['a failed response', { body: failed('server_error') }, 'server_error'],
    [
      'a failure in a stream',
      { sse: [delta('{'), event('response.failed', { response: failed('context_length_exceeded') })] },
      'too_long',
    ],
    [
      'a flat error event',
      { sse: [`data: ${JSON.stringify({ type: 'error', code: 'rate_limit_exceeded', message: 'Wait.' })}\n\n`] },
      'rate_limited',
    ],
    [
      'a nested error event',
      { sse: [event('error', { error: { code: 'insufficient_quota', message: 'Pay.' } })] },
      'no_credit',
    ],
    ['an error as a 200', { body: { error: { code: 429, message: 'Busy.' } } }, 'rate_limited'],
    ['a cancelled response', { body: response([message(ANSWER)], { status: 'cancelled' }) }, 'bad_response'],
    ['a stream with no last event', { sse: [done(message(ANSWER), 0)] }, 'bad_response'],
    ['[DONE] in place of it', { sse: [done(message(ANSWER), 0), 'data: [DONE]\n\n'] }, 'bad_response'],
    [
      'a last event with another answer',
      { sse: [done(message(ANSWER), 0), completed([message('{"severity":"low"}')])] },
      'bad_response',
    ],
    [
      'a chat completion',
      { body: { choices: [{ message: { content: ANSWER }, finish_reason: 'stop' }] } },
      'bad_response',
    ],
    [
      'an item too deep to write out',
      { raw: `{"status":"completed","output":[{"type":"shell_call","call_id":"c","action":${deep}}]}` },
      'bad_response',
    ],
    [
      'such an item, finished twice',
      {
        sse: [
          ...Array(2).fill(`data: {"type":"response.output_item.done","item":{"id":"i","type":"x","x":${deep}}}\n\n`),
          completed([]),
        ],
      },
      'bad_response',
    ],
  ])('%s is a fault', async (_title, play, code) => {
    expect(faultOf(await ask(play)).code).toBe(code);
  });

  test("a failure under a usage policy is the filter's refusal", async () => {
    expect((await ask({ sse: [event('response.failed', { response: failed('cyber_policy') })] })).kind).toBe(
      'filtered',
    );
  });
});

test('usage counts cached tokens within the input, and has every count that Codex requires', async () => {
  const given = {
    input_tokens: 100,
    input_tokens_details: { cached_tokens: 60 },
    output_tokens: 7,
    output_tokens_details: {},
  };
  const completion = completionOf(await ask({ body: response([message(ANSWER)], { usage: given }) }));
  expect(tokensOf(completion.usage!)).toEqual({ input: 100, cacheRead: 60, cacheWrite: 0, output: 7 });
  expect(rendered(completion).usage).toEqual({
    ...given,
    output_tokens_details: { reasoning_tokens: 0 },
    total_tokens: 107,
  });
});
