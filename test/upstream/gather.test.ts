import fc from 'fast-check';
import { expect, test } from 'vitest';
import { renderCompletion } from '../../src/protocol/chat/render.ts';
import { ResponseReader } from '../../src/upstream/response.ts';
import {
  chat,
  completionOf,
  DONE,
  delta,
  expectKind,
  faultOf,
  frame,
  modelAt,
  renderStream,
  useProvider,
  whole,
} from './rig.ts';

const { ask } = useProvider();
const streamed = (...sse: string[]) => ask({ sse }, { request: chat({ stream: true }) });
const call = (fields: object, name?: string, written?: unknown) => ({
  tool_calls: [{ ...fields, function: { name, arguments: written } }],
});
const callsOf = (outcome: any) =>
  completionOf(outcome).choices[0]!.toolCalls.map(({ id, function: { name, arguments: text } }) => [id, name, text]);

function readPieces(pieces: Buffer[], status = 200) {
  const reader = new ResponseReader({ model: modelAt('http://127.0.0.1', 'm'), request: chat() }, status, {}, 1 << 20);
  for (const piece of pieces) {
    const ending = reader.feed(piece);
    if (ending) return ending;
  }
  return reader.end();
}

test('gathers interleaved choices, with logprobs and usage', async () => {
  const scored = (token: string) =>
    frame({ choices: [{ delta: { content: token }, logprobs: { content: [{ token }] } }] });
  const usage = { prompt_tokens: 3, completion_tokens: 4, note: 'text', prompt_tokens_details: { cached_tokens: 1 } };
  const frames = [delta({ refusal: 'No' }, null, 1), scored('a'), delta({ refusal: 'pe' }, 'stop', 1), scored('b')];
  const completion = completionOf(await streamed(...frames, delta({}, 'length'), frame({ choices: [], usage }), DONE));
  expect(completion.choices).toMatchObject([
    { content: 'ab', finish: 'length', logprobs: { content: [{ token: 'a' }, { token: 'b' }] } },
    { content: null, refusal: 'Nope', finish: 'stop' },
  ]);
  expect(completion.usage).toEqual({ ...usage, note: undefined, total_tokens: 7 });
});

test('gathers parallel tool calls by index', async () => {
  const starts = [delta(call({ index: 0, id: 'a' }, 'f', '{"x"')), delta(call({ index: 1, id: 'b' }, 'g', '['))];
  const ends = [
    delta(call({ index: 0 }, undefined, ':1}')),
    delta(call({ index: 1, id: 'b' }, 'g', ']'), 'tool_calls'),
  ];
  expect(callsOf(await streamed(...starts, ...ends, DONE))).toEqual([
    ['a', 'f', '{"x":1}'],
    ['b', 'g', '[]'],
  ]);
});

test.each([{}, { index: 0 }])('a new id starts a new tool call when deltas have %j', async (place) => {
  const extra_content = { google: { thought_signature: 'c2ln' } };
  const first = delta(call({ ...place, id: 'a', extra_content }, 'f', '{}'));
  const outcome = await streamed(first, delta(call({ ...place, id: 'b' }, 'f', '[]'), 'stop'), DONE);
  expect(callsOf(outcome)).toEqual([
    ['a', 'f', '{}'],
    ['b', 'f', '[]'],
  ]);
  expect(completionOf(outcome).choices[0]).toMatchObject({ finish: 'tool_calls', toolCalls: [{ extra_content }, {}] });
});

test('tool arguments given as an object become text, unless they repeat a key', async () => {
  const play = whole(call({ id: 'a' }, 'f', { severity: 'high' }));
  expect(callsOf(await ask(play))).toEqual([['a', 'f', '{"severity":"high"}']]);
  const raw = JSON.stringify(play.body).replace('"high"', '"high","severity":"low"');
  expect(expectKind(await ask({ raw }), 'bad_output').output).toBe(raw);
});

test.each([
  { function_call: { name: 'f', arguments: '{}' } },
  { audio: { transcript: 'Severe.' } },
  { tool_calls: [{ type: 'program', program: { name: 'f', input: 'x' } }] },
  { tool_calls: [{ function: { arguments: '{}' } }] },
  { tool_calls: { function: { name: 'f' } } },
  { refusal: { reason: 'No.' } },
])('%j is bad output under a contract, and passes as it came without one', async (part) => {
  const play = whole({ content: '{}', ...part });
  expect(expectKind(await ask(play), 'bad_output').output).toBe(JSON.stringify(play.body));
  expect(expectKind(await ask(play, { unjudged: true }), 'reply').raw).toBe(JSON.stringify(play.body));
});

test.each([
  ['{"a":{"b":1}}', 'reply'],
  ['<think>Hm.</think>\n```json\n{}\n```', 'reply'],
  ['billing', 'reply'],
  ['{"a":1,}', 'reply'],
  ['{"a":{"b":1}', 'fault'],
  ['{"a":fal', 'fault'],
  ['```json\n{}', 'fault'],
  ['findings:\n  - severity: low\n', 'fault'],
])('%j with [DONE] but no finish reason is a %s', async (content, kind) => {
  expect((await streamed(delta({ content }), DONE)).kind).toBe(kind);
});

test("a stream's function call that nobody offered is kept for a person to read", async () => {
  const frames = [delta({ function_call: { name: 'report' } }), delta({ function_call: { arguments: 'severe' } })];
  const { output } = expectKind(await streamed(...frames, delta({}, 'function_call'), DONE), 'bad_output');
  expect(output).toMatch(/report.*severe/s);
});

test('a stream is cut if any one of its choices is', async () => {
  const outcome = await streamed(delta({ content: '{}' }, 'stop'), delta({ content: '{' }, null, 1));
  expect(faultOf(outcome)).toMatchObject({ code: 'bad_response', retryable: true });
});

test.each(['event: error\ndata: {"code":429}\n\n', 'error: {"code":429}\n\n', '{"error":{"code":429}}'])(
  'an error written as %j ends a stream',
  async (error) => {
    expect(faultOf(await streamed(delta({ content: '{}' }, 'stop'), error)).code).toBe('rate_limited');
  },
);

test('a value too deep to write out again is not kept', async () => {
  const logprobs = `{"content":[${'['.repeat(50_000)}${']'.repeat(50_000)}]}`;
  const raw = `{"choices":[{"message":{"content":"a"},"finish_reason":"stop","logprobs":${logprobs}}]}`;
  expect(JSON.parse(renderCompletion(completionOf(await ask({ raw })))).choices[0].logprobs).toBeNull();
});

test('a stream reads the same however its text and its bytes are split', () => {
  const tokens = fc.array(fc.string({ unit: 'grapheme' }), { minLength: 1 });
  fc.assert(
    fc.property(
      tokens,
      fc.integer({ min: 1, max: 90 }),
      fc.constantFrom('\n', '\r\n', '\r'),
      (texts, size, newline) => {
        const frames = [...texts.map((content) => delta({ content })), delta({}, 'stop'), DONE];
        const bytes = Buffer.from(frames.join('').replaceAll('\n', newline));
        const pieces = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
          bytes.subarray(at * size, (at + 1) * size),
        );
        expect(readPieces(pieces)).toMatchObject({ completion: { choices: [{ content: texts.join('') }] } });
      },
    ),
    { seed: 3, numRuns: 200 },
  );
});

test('a reply of any shape gets an outcome, and one that is accepted survives being rendered and read again', () => {
  const odd = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.constant({ toString: 1 }));
  const or = (usual: fc.Arbitrary<unknown>) => fc.oneof({ arbitrary: usual, weight: 4 }, odd);
  const some = (fields: Record<string, fc.Arbitrary<unknown>>) => or(fc.record(fields, { requiredKeys: [] }));
  const few = (item: fc.Arbitrary<unknown>) => or(fc.array(item, { minLength: 1, maxLength: 2 }));
  const text = or(fc.string({ minLength: 1 }));
  const message = some({
    content: text,
    tool_calls: few(some({ id: text, function: some({ name: text, arguments: text }) })),
  });
  const choice = fc.record({ message, delta: message, finish_reason: or(fc.constant('stop')) });
  const failure = some({ error: some({ code: odd, message: odd, detail: few(some({ loc: odd })), details: odd }) });
  let accepted = 0;
  fc.assert(
    fc.property(
      fc.oneof(fc.record({ id: odd, usage: odd, choices: few(choice) }), failure),
      fc.boolean(),
      (body, sse) => {
        const ending = readPieces([Buffer.from(sse ? frame(body) + DONE : JSON.stringify(body))]);
        if (ending.kind !== 'reply') return;
        accepted++;
        for (const rendered of [renderCompletion(ending.completion), renderStream(ending.completion, true)]) {
          expect(readPieces([Buffer.from(rendered)])).toMatchObject({
            completion: { choices: ending.completion.choices },
          });
        }
      },
    ),
    { seed: 4, numRuns: 2000 },
  );
  expect(accepted).toBeGreaterThan(50);
});
