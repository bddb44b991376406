import { expect, test } from 'vitest';
import { parseBody, requestOf } from '../../src/protocol/request.ts';
import { responses } from '../../src/protocol/responses/index.ts';
import { transcriptOf } from '../../src/protocol/transcript.ts';

const LOOP = {
  instructions: 'Review.',
  input: [
    { type: 'message', role: 'user', content: [{ type: 'input_text', text: 'The change' }] },
    { type: 'reasoning', summary: [], content: [{ type: 'reasoning_text', text: 'my own guess.js' }] },
    { type: 'function_call', call_id: 'c', name: 'read', arguments: '{"path":"guess.js"}' },
    { type: 'function_call_output', call_id: 'c', output: '+++ b/a.js' },
    { type: 'shell_call_output', call_id: 'd', output: [{ stdout: '+++ b/b.js' }] },
  ],
};

test.each([
  ['{"model":"m"}', 'missing_required_parameter', 'input'],
  ['{"input":null}', 'missing_required_parameter', 'input'],
  ['{"messages":[{"role":"user","content":"Hi"}]}', 'missing_required_parameter', 'input'],
  ['{"input":{}}', 'invalid_type', 'input'],
  ['{"input":"a","Input":"b"}', 'duplicate_key', 'input'],
  ['{"input":"a","background":false,"background":true}', 'duplicate_key', 'background'],
  ['{"input":"a","background":"true"}', 'invalid_type', 'background'],
])('%s is refused', (body, code, param) => {
  expect(responses.parse(Buffer.from(body), 64)).toMatchObject({ kind: 'invalid', code, param });
});

test('a stored prompt or an earlier response stands in for the input', () => {
  expect(parseBody(responses, { prompt: { id: 'pmpt_1' } }).kind).toBe('request');
  const request = requestOf(responses, { model: 'route', previous_response_id: 'resp_1' });
  const sent = Buffer.concat(request.bodyFor({ id: 'm', params: {} })).toString();
  expect([request.text(), JSON.parse(sent)]).toEqual(['', { model: 'm', previous_response_id: 'resp_1' }]);
});

test("a request's text has what its tools read, and not what the model guessed", () => {
  expect(requestOf(responses, LOOP).text()).toBe('Review.\nThe change\n+++ b/a.js\n+++ b/b.js');
});

test.each([
  [LOOP, 'Review.'],
  [{ input: 'Hello' }, 'Hello'],
  [{ instructions: '', input: LOOP.input }, 'The change'],
  [{ input: [{ type: 'additional_tools', role: 'developer', tools: [] }, ...LOOP.input] }, 'The change'],
])('the first message is the instructions, or else the first in the input (%#)', (body, first) => {
  expect(requestOf(responses, body).firstMessage()).toBe(first);
});

test('text is added to the system prompt, wherever that is, and to the last user message', () => {
  const append = (body: object) => responses.append({ ...body }, { system: ' S', user: ' U' });
  const image = { type: 'input_image', image_url: 'data:,' };
  expect(append({ instructions: 'a', input: 'b' })).toEqual({
    instructions: 'a S',
    input: [{ role: 'user', content: 'b U' }],
  });
  expect(append({ input: 'b' })).toEqual({ input: [{ role: 'user', content: 'b S' }] });
  expect(
    append({
      input: [
        { role: 'developer', content: 'a' },
        { role: 'user', content: [image] },
      ],
    }).input,
  ).toEqual([
    { role: 'developer', content: 'a S' },
    { role: 'user', content: [image, { type: 'input_text', text: ' U' }] },
  ]);
});

test('a recorded request is asked again whole, and in the foreground', () => {
  expect(responses.replayable({ ...LOOP, model: 'm', stream: true, stream_options: {}, background: true })).toEqual(
    LOOP,
  );
});

test('a person reads a request turn by turn', () => {
  const { turns, rest } = transcriptOf({ ...LOOP, store: false });
  expect(turns.map(({ role }) => role).join(' ')).toBe(
    'instructions user reasoning function_call function_call_output shell_call_output',
  );
  expect([turns[1]!.text, turns[4]!.text.split('\n')[0], rest]).toEqual(['The change', '+++ b/a.js', { store: false }]);
  expect(transcriptOf({ system: 'Be brief.', messages: [] }).turns).toEqual([{ role: 'system', text: 'Be brief.' }]);
});
