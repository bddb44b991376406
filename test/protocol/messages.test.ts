import Anthropic from '@anthropic-ai/sdk';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { messages } from '../../src/protocol/messages/index.ts';
import { requestOf } from '../../src/protocol/request.ts';
import type { Completion } from '../../src/protocol/types.ts';
import { tokensOf } from '../../src/protocol/usage.ts';
import type { Script } from '../support/upstream.ts';
import { completionOf, expectKind, faultOf, useProvider } from '../upstream/rig.ts';
import {
  adds,
  answering,
  ends,
  event,
  eventsOf,
  message,
  opens,
  SEARCH,
  START,
  STOP,
  says,
  THINKING,
  text,
  toolUse,
} from './messages-wire.ts';

const provider = useProvider();
const USER = { role: 'user', content: 'Review this.' };
const requestWith = (fields: object = {}) => requestOf(messages, { max_tokens: 100, messages: [USER], ...fields });
const ask = (script: Script, fields: object = {}, call: object = {}) =>
  provider.ask(script, { request: requestWith(fields), format: 'json', ...call });
const askStream = (sse: string[], call?: object) => ask({ sse }, { stream: true }, call);
const choiceOf = async (outcome: ReturnType<typeof ask>) => completionOf(await outcome).choices[0]!;
const OPEN_TEXT = [START, opens(0, text(''))];

/** What Anthropic's SDK makes of a completion, whole and streamed. */
async function asClientsReadIt(completion: Completion, request = requestWith()) {
  const events = messages.renderEvents(completion, request) + messages.streamEnd;
  const sdk = new Anthropic({ apiKey: 'none', baseURL: 'http://127.0.0.1', fetch: async () => new Response(events) });
  const streamed = await sdk.beta.messages.stream({ model: 'm', max_tokens: 1, messages: [] }).finalMessage();
  return [JSON.parse(messages.render(completion, request)), JSON.parse(JSON.stringify(streamed))];
}

describe('a request', () => {
  test("has the text of its system prompt, its tools' results and its documents, and none of an image", () => {
    const request = requestWith({
      system: [text('Be strict.')],
      messages: [
        { role: 'user', content: [{ type: 'document', source: { type: 'text', data: 'a.js' } }] },
        { role: 'assistant', content: [THINKING, toolUse({})] },
        {
          role: 'user',
          content: [
            { type: 'tool_result', content: 'b.js' },
            {
              type: 'tool_result',
              content: [text('c.js'), { type: 'image', source: { type: 'base64', data: 'AAAA' } }],
            },
          ],
        },
      ],
    });
    expect(request.text()).toBe('Be strict.\na.js\nb.js\nc.js');
    expect(request.firstMessage()).toBe('Be strict.');
    expect(requestWith().firstMessage()).toBe('Review this.');
  });

  test.each([
    ['{"max_tokens":1}', 'missing_required_parameter'],
    ['{"messages":[]}', 'empty_array'],
    ['{"messages":[{}],"tools":[],"Tools":[]}', 'duplicate_key'],
  ])('%s is refused as %s', (body, code) => {
    expect(messages.parse(Buffer.from(body), 64)).toMatchObject({ kind: 'invalid', code });
  });

  test("the canary's has the limit that the API requires, and its nonce at the end of both prompts", () => {
    const body = messages.append(messages.build({ system: 'S', user: 'U' }), { system: '1', user: '2' });
    expect(body).toEqual({ max_tokens: 4096, system: 'S1', messages: [{ role: 'user', content: 'U2' }] });
    expect(messages.append(messages.build({ user: 'U' }), { system: '1', user: '2' }).messages).toEqual([
      { role: 'user', content: 'U1' },
    ]);
  });
});

describe.each([false, true])('a reply, with stream: %s', (stream) => {
  const read = (content: unknown[], more?: object, fields?: object) =>
    ask(answering(content, more), { stream, ...fields });

  test('reaches the SDK with its blocks in their order, whatever they are', async () => {
    const block = fc.oneof(
      fc.string().map(text),
      fc.string().map((cited_text) => ({ ...text('cited'), citations: [{ cited_text }] })),
      fc
        .dictionary(fc.constantFrom('a', 'input', ']'), fc.jsonValue({ maxDepth: 2 }))
        .map((input) => ({ ...toolUse(input), caller: { type: 'direct' } })),
      fc.constantFrom<object>(
        THINKING,
        ...SEARCH,
        { type: 'redacted_thinking', data: 'x' },
        { type: 'compaction', content: 'So far' },
      ),
    );
    await fc.assert(
      fc.asyncProperty(fc.array(block, { maxLength: 6 }), async (blocks) => {
        const numbered = blocks.map((each: any, at) =>
          each.type === 'tool_use' ? { ...each, id: `toolu_${at}` } : each,
        );
        const sent = JSON.parse(JSON.stringify(message(numbered, { container: { id: 'container_1' } })));
        for (const got of await asClientsReadIt(completionOf(await read(sent.content, sent)))) {
          expect(got.content).toEqual(sent.content);
          expect(got).toMatchObject(sent);
        }
      }),
      { seed: 17, numRuns: 60 },
    );
  });

  test.each([
    ['end_turn', 'stop'],
    ['stop_sequence', 'stop'],
    ['max_tokens', 'length'],
    ['model_context_window_exceeded', 'length'],
    ['refusal', 'content_filter'],
    ['pause_turn', 'paused'],
    ['compaction', 'paused'],
    ['server_timeout', 'paused'],
  ])('that stops for %s is judged as %s, and says the same to its client', async (stop_reason, finish) => {
    const completion = completionOf(await read([text('{}')], { stop_reason }));
    expect(completion.choices[0]?.finish).toBe(finish);
    expect(await asClientsReadIt(completion)).toMatchObject([{ stop_reason }, { stop_reason }]);
  });

  test("that is a refusal keeps the provider's explanation", async () => {
    const stop_details = { type: 'refusal', category: 'cyber', explanation: 'Blocked.' };
    expect(await choiceOf(read([], { stop_reason: 'refusal', stop_details }))).toMatchObject({ refusal: 'Blocked.' });
  });

  test.each([
    ['schema_enforcement_failed', '{}', 'unparseable'],
    ['a_new_reason', 'findings: []', 'unfinished'],
    [null, 'Looks good.', 'unfinished'],
  ])('that stops for %s after %s passes no contract', async (stop_reason, said, code) => {
    expect(await read([text(said)], { stop_reason })).toMatchObject({ kind: 'bad_output', code, output: said });
  });

  test('that used up max_tokens is cut, though it says end_turn', async () => {
    expect(await choiceOf(read([text('findings: []')], {}, { max_tokens: 5 }))).toMatchObject({ finish: 'length' });
    expect(await choiceOf(read([text('{}')], {}, { max_tokens: 5 }))).toMatchObject({ finish: 'stop' });
  });

  test("is billed for the cache's tokens and a compaction's too", async () => {
    const iterations = [
      { type: 'compaction', input_tokens: 1000, output_tokens: 50 },
      { type: 'message', input_tokens: 10, output_tokens: 5 },
    ];
    const usage = {
      input_tokens: 10,
      cache_read_input_tokens: 4,
      cache_creation_input_tokens: 3,
      output_tokens: 5,
      total_tokens: 15,
      iterations,
    };
    const completion = completionOf(await read([text('{}')], { usage }));
    expect(tokensOf(completion.usage!)).toEqual({ input: 1017, cacheRead: 4, cacheWrite: 3, output: 55 });
  });

  test("that goes on from the client's own start is judged with it, and sent without it", async () => {
    const fields = { messages: [USER, { role: 'assistant', content: '{"found": [' }] };
    const completion = completionOf(await read([text('{"a":1}]}')], {}, fields));
    expect(completion.choices[0]?.content).toBe('{"found": [{"a":1}]}');
    for (const got of await asClientsReadIt(completion)) expect(got.content).toEqual([text('{"a":1}]}')]);

    const byHand = {
      ...completion,
      wire: undefined,
      choices: [{ content: '{"found": []}', toolCalls: [], refusal: null, finish: 'stop' as const }],
    };
    for (const got of await asClientsReadIt(byHand, requestWith(fields))) expect(got.content).toEqual([text(']}')]);
  });

  test("has as its answer the text after a provider's tool, unless an answer came before it too", async () => {
    expect(await choiceOf(read([text('I will search.'), ...SEARCH, text('{}')]))).toMatchObject({ content: '{}' });
    expect(await choiceOf(read([text('{"a":1}'), ...SEARCH, text('{}')]))).toMatchObject({ content: '{"a":1}{}' });
  });

  test('keeps both of two calls with one id', async () => {
    const [got] = await asClientsReadIt(completionOf(await read([toolUse({ a: 1 }), toolUse({ a: 2 })])));
    expect(got.content.map(({ input }: any) => input)).toEqual([{ a: 1 }, { a: 2 }]);
    expect(got.content[0].id).not.toBe(got.content[1].id);
  });

  test('with more blocks or citations than the limit is a fault', async () => {
    for (const content of [Array(2049).fill({ type: 'x' }), [{ ...text('{}'), citations: Array(2048).fill({}) }]]) {
      const sse = [eventsOf(message(content)).join('')];
      expect(faultOf(await ask(stream ? { sse } : { body: message(content) }, { stream })).summary).toContain(
        'more than 2048',
      );
    }
  });

  test('that is nested too deeply to write out is a fault', async () => {
    const deep = `${'['.repeat(20_000)}${']'.repeat(20_000)}`;
    const sse = [
      START,
      opens(0, SEARCH[0]!),
      adds(0, { type: 'input_json_delta', partial_json: deep }),
      ends('end_turn'),
      STOP,
    ];
    const raw = JSON.stringify(message([{ ...SEARCH[0], input: 0 }])).replace('"input":0', `"input":${deep}`);
    expect(faultOf(await ask(stream ? { sse } : { raw }, { stream })).summary).toContain('nested too deeply');
  });
});

test("a call's input is judged and sent as it was written, with a repeated key and a long integer", async () => {
  const input = '{"level":"high", "level":"low","id":12345678901234567890}';
  const written = (json: string) => json.replace('"input":0', `"input": ${input}`);
  const whole = JSON.stringify(message([text('a], "b'), toolUse(0)]));
  const plays = [
    { raw: written(whole) },
    { sse: [START, written(opens(0, toolUse(0))), ends('tool_use'), STOP] },
    { sse: [written(event('message_start', { message: JSON.parse(whole) })), STOP] },
  ];
  for (const play of plays) {
    const completion = completionOf(await ask(play));
    expect(completion.choices[0]?.toolCalls[0]?.function.arguments).toBe(input);
    expect(messages.render(completion, undefined)).toContain(`"input":${input}}`);
  }
});

describe('a stream', () => {
  test.each([
    ['ends before its stop reason', [...OPEN_TEXT, says('{}')]],
    ['stops in the middle of its JSON with no reason', [...OPEN_TEXT, says('{"a":'), STOP]],
    ['holds a second message', [...OPEN_TEXT, says('{'), ...eventsOf(message([text('{}')]))]],
    ['starts a block twice', [...OPEN_TEXT, says('{"a":1}'), opens(0, text('{}')), ends('end_turn'), STOP]],
    ['has text for no block', [...OPEN_TEXT, says('{}'), says('critical', 1), ends('end_turn'), STOP]],
    ['has a garbled event', [...OPEN_TEXT, 'data: {"type":"content_bl\n\n', says('{}'), ends('end_turn'), STOP]],
    ["is chat's", ['data: {"choices":[{"delta":{"content":"{}"},"finish_reason":"stop"}]}\n\n']],
  ])('that %s is a fault, and no violation', async (_, sse) => {
    expect(faultOf(await askStream(sse)).code).toBe('bad_response');
  });

  test.each([
    ['repeats its start', [START, ...OPEN_TEXT, says('{}'), ends('end_turn'), STOP]],
    ['has an event of a new type', [...OPEN_TEXT, event('progress'), says('{}'), ends('end_turn'), STOP]],
    ['ends in [DONE]', [...OPEN_TEXT, says('{}'), ends('end_turn'), 'data: [DONE]\n\n']],
    ['lacks only message_stop', [...OPEN_TEXT, says('{}'), ends('end_turn')]],
    ['names no event', eventsOf(message([text('{}')])).map((each) => each.replace(/^event.*\n/, ''))],
  ])('that %s is read, and relayed as clients expect it', async (_, sse) => {
    expect(await choiceOf(askStream(sse))).toMatchObject({ content: '{}', finish: 'stop' });
    const writes: string[] = [];
    completionOf(await askStream(sse, { relay: async (frames: string) => void writes.push(frames) }));
    const relayed = writes.join('');
    expect(relayed.match(/^event: message_.*/gm)).toEqual(['event: message_start', 'event: message_delta']);
    expect(relayed).not.toContain('[DONE]');
  });

  test('that thinks in silence is waiting for its first token, and has not stalled', async () => {
    const script: Script = (_, response) => {
      response.write(START + opens(0, { type: 'thinking', thinking: '' }));
      setTimeout(() => response.end([opens(1, text('')), says('{}', 1), ends('end_turn'), STOP].join('')), 100);
    };
    expect(await choiceOf(ask(script, { stream: true }, { timeouts: { stall: 30 } }))).toMatchObject({ content: '{}' });
  });

  test('whose text is in a block that has none passes no contract', async () => {
    const sse = [START, opens(0, THINKING), says('critical'), opens(1, text('{}')), ends('end_turn'), STOP];
    expect(expectKind(await askStream(sse), 'bad_output').code).toBe('unparseable');
  });

  test('that was cut stays cut after a later end_turn', async () => {
    const sse = [...OPEN_TEXT, says('{}'), ends('max_tokens'), ends('end_turn'), STOP];
    expect(await choiceOf(askStream(sse))).toMatchObject({ finish: 'length' });
  });

  test('leaves out a block that closes as incomplete', async () => {
    const closes = event('content_block_stop', { index: 0, incomplete: true });
    expect(await choiceOf(askStream([START, opens(0, toolUse({})), closes, ends('pause_turn'), STOP]))).toMatchObject({
      toolCalls: [],
    });
  });
});

test.each([
  [529, 'overloaded_error', 'Overloaded', 'server_error'],
  [500, 'api_error', 'Internal server error', 'server_error'],
  [504, 'timeout_error', 'Request timed out', 'timeout'],
  [429, 'rate_limit_error', 'This request would exceed your limit of 30,000 input tokens per minute.', 'rate_limited'],
  [401, 'authentication_error', 'invalid x-api-key', 'bad_key'],
  [403, 'permission_error', 'Your key may not use this resource.', 'bad_key'],
  [402, 'billing_error', 'There is a problem with your payment.', 'no_credit'],
  [400, 'invalid_request_error', 'Your credit balance is too low to access the API.', 'no_credit'],
  [400, 'invalid_request_error', 'prompt is too long: 210000 tokens > 200000 maximum', 'too_long'],
  [
    400,
    'invalid_request_error',
    'input length and `max_tokens` exceed context limit: 199000 + 8192 > 200000',
    'too_long',
  ],
  [413, 'request_too_large', 'Request exceeds the maximum size', 'too_long'],
  [404, 'not_found_error', 'model: no-such-model', 'bad_endpoint'],
  [400, 'invalid_request_error', 'context_management: Extra inputs are not permitted', 'rejected'],
])('%i %s (%s) is the fault %s, as a status and as an event', async (status, type, said, code) => {
  const error = { type, message: said };
  expect(faultOf(await ask({ status, body: { type: 'error', error } }))).toMatchObject({ code, detail: said });
  expect(faultOf(await askStream([...OPEN_TEXT, says('{'), event('error', { error })]))).toMatchObject({
    code,
    detail: said,
  });
});

test.each([
  [429, 'rate_limit_error', 'contract_spend_limit_reached', 'no_credit'],
  [400, 'invalid_request_error', 'organization_on_hold', 'bad_key'],
])('%i %s with the code %s is the fault %s', async (status, type, error_code, code) => {
  const body = { type: 'error', error: { type, message: 'No.', details: { error_code } } };
  expect(faultOf(await ask({ status, body })).code).toBe(code);
});
