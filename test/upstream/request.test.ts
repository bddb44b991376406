import fc from 'fast-check';
import { expect, test } from 'vitest';
import { chat } from '../../src/protocol/chat/index.ts';
import { requestOf } from '../../src/protocol/request.ts';

const M = '"messages":[{"role":"user","content":"hi"}]';
const read = (text: string) => chat.parse(Buffer.from(text), 32);
function accepted(text: string) {
  const reading = read(text);
  if (reading.kind !== 'request') throw new Error(reading.message);
  return reading.request;
}
const sent = (text: string, params = {}) => Buffer.concat(accepted(text).bodyFor({ id: 'real', params })).toString();

test.each([
  ['', 'invalid_json', undefined],
  ['[]', 'invalid_type', undefined],
  ['{}', 'missing_required_parameter', 'messages'],
  ['{"messages":[ ]}', 'empty_array', 'messages'],
  ['{"messages":"hi"}', 'invalid_type', 'messages'],
  [`{${M},"model":1}`, 'invalid_type', 'model'],
  [`{${M},"stream":"true"}`, 'invalid_type', 'stream'],
  [`{${M},"n":1.5}`, 'invalid_type', 'n'],
  [`{${M},"n":0}`, 'invalid_value', 'n'],
  [`{${M},${M}}`, 'duplicate_key', 'messages'],
  [`{${M},"stream":false,"ſTREAM":true}`, 'duplicate_key', 'stream'],
  [`{${M},"n":1,"\\u006e":2}`, 'duplicate_key', 'n'],
  [`{${M},"x":${'['.repeat(40)}${']'.repeat(40)}}`, 'too_deep', undefined],
])('refuses %s as %s', (text, code, param) => {
  const reading: any = read(text);
  expect([reading.kind, reading.code, reading.param]).toEqual(['invalid', code, param]);
});

test('says where malformed JSON goes wrong', () => {
  expect(read('{"a":1,}')).toMatchObject({ message: expect.stringContaining('at byte 7') });
});

test('takes null for a field that is not set, and skips a byte order mark', () => {
  const request = accepted(`\ufeff{${M},"model":null,"stream":null,"n":null,"stream_options":null}`);
  expect(request).toMatchObject({ model: undefined, stream: false, n: 1, includeUsage: false });
});

test('no way of naming a model goes upstream', () => {
  const text = `{"model":"review","mod\\u0065l":"a",${M},"MODEL":"b","models":["c"],"Route":"d","fallbac\u212as":[]}`;
  expect(accepted(text).model).toBe('review');
  expect(sent(text)).toBe(`{"model":"real",${M}}`);
});

test('unknown fields keep their bytes, 64-bit integers included', () => {
  const rest = `"seed": 9223372036854775807, "é":1.10,${M}`;
  expect(sent(`{${rest}}`)).toBe(`{"model":"real",${rest}}`);
});

test.each([
  [`{"model":"x",${M}} `, 2],
  [`{${M} , "model":"x" }`, 3],
  [`{"seed":1,"model":"x",${M}}`, 3],
])('%s goes upstream in %i pieces', (text, pieces) => {
  expect(accepted(text).bodyFor({ id: 'real', params: {} })).toHaveLength(pieces);
  expect(JSON.parse(sent(text))).toEqual({ ...JSON.parse(text), model: 'real' });
});

test('params set and drop fields', () => {
  const body = sent(`{"temperature":0,${M},"top_p":1}`, { temperature: null, top_p: 0.5 });
  expect(body).toBe(`{"model":"real","top_p":0.5,${M}}`);
});

test('a stream_options param applies to streams only', () => {
  const params = { stream_options: { include_usage: true } };
  expect(sent(`{${M}}`, params)).not.toContain('stream_options');
  expect(JSON.parse(sent(`{${M},"stream":true}`, params))).toMatchObject(params);
});

test('the messages go upstream as a view of the bytes that came', () => {
  const request = requestOf(chat, { model: 'x', messages: [{ content: 'é'.repeat(100_000) }] });
  const largest = request.bodyFor({ id: 'real', params: {} }).find((piece) => piece.length > 100_000);
  expect(largest?.buffer).toBe(request.bytes.buffer);
});

test('text covers strings and text parts, and counts characters, not bytes', () => {
  const parts = [{ type: 'text', text: 'é' }, { type: 'image_url', image_url: { url: 'x'.repeat(99) } }, { text: 'b' }];
  const request = requestOf(chat, { messages: [{ content: parts }, { content: '語' }] });
  expect([request.firstMessage(), request.text()]).toEqual(['é\nb', 'é\nb\n語']);
  expect([request.longerThan(4), request.longerThan(5)]).toEqual([true, false]);
});

test('the body sent is what JSON.parse reads, but for the model, the params and rerouting', () => {
  const key = fc.oneof(
    fc.constantFrom('models', 'route', 'temperature', 'seed'),
    fc.string({ unit: 'grapheme' }).map((s) => `_${s}`),
  );
  const fields = fc.dictionary(key, fc.jsonValue({ maxDepth: 3 }));
  const message = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.record({ content: fc.jsonValue({ maxDepth: 3 }) }));
  fc.assert(
    fc.property(fields, fields, fc.array(message, { minLength: 1 }), fc.nat(3), (before, after, messages, indent) => {
      const text = JSON.stringify({ ...before, model: 'asked', messages, ...after }, null, indent);
      const { models: _models, route: _route, temperature: _temperature, ...kept } = JSON.parse(text);
      expect(JSON.parse(sent(text, { temperature: null, seed: 7 }))).toEqual({ ...kept, model: 'real', seed: 7 });
      expect(accepted(text).text().startsWith(accepted(text).firstMessage())).toBe(true);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test('a damaged body is called malformed just when JSON.parse refuses it', () => {
  const text = `{"model":"a", ${M}, "n":12, "x":[true,-1.5e3,"\\u00e9\\n"]}`;
  fc.assert(
    fc.property(fc.nat(text.length), fc.nat(2), fc.constantFrom('', ...'"\\,:{}[]0e \né'), (at, cut, insert) => {
      const damaged = text.slice(0, at) + insert + text.slice(at + cut);
      const parse = expect(() => JSON.parse(damaged));
      if ((read(damaged) as any).code === 'invalid_json') parse.toThrow();
      else parse.not.toThrow();
    }),
    { seed: 2, numRuns: 1000 },
  );
});
