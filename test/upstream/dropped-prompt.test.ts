import { afterAll, expect, test, vi } from 'vitest';
import { createCaller } from '../../src/upstream/call.ts';
import { createDispatcher } from '../../src/upstream/dispatcher.ts';
import { chat, faultOf, modelAt, SETTINGS, useProvider, whole } from './rig.ts';

const { upstream } = useProvider();
const dispatcher = createDispatcher({});
afterAll(() => dispatcher.destroy());

const CODE = '+  const total = items.reduce((sum, item) => sum + item.price, 0);\n';
const PROSE = 'The committee considered several alternative arrangements before reaching its conclusion. ';
const sized = (line: string, chars: number) => line.repeat(Math.ceil(chars / line.length)).slice(0, chars);

/** A server that cuts a prompt over its window to half of that, after three short requests. */
async function served(charsPerToken: number, window: number) {
  const model = modelAt(upstream().baseUrl, 'local');
  upstream().answer('local', ({ body }) => {
    const tokens = Math.round(body.messages[0].content.length / charsPerToken);
    return whole({ content: 'ok' }, { usage: { prompt_tokens: tokens > window ? window / 2 + 2 : tokens } });
  });
  const callModel = createCaller(dispatcher, SETTINGS);
  const ask = (request, more = {}) => callModel({ model, request, ...more });
  for (const tokens of [300, 420, 700]) await ask(chat({}, sized(CODE, tokens * charsPerToken)));
  return ask;
}

test.each([2.5, 3.3, 4, 5])('half of a 4,200-token prompt is missed at %d characters a token', async (chars) => {
  const ask = await served(chars, 4096);
  const request = chat({}, sized(CODE, 4200 * chars));
  for (let time = 0; time < 5; time++) expect(faultOf(await ask(request)).code).toBe('too_long');
  expect((await ask(request, { unjudged: true })).kind).toBe('reply');
});

test.each([2.5, 4, 7])('a whole prompt of 2,050 tokens passes undecoded at %d characters a token', async (chars) => {
  const ask = await served(chars, 4096);
  const request = chat({}, sized(CODE, 2050 * chars));
  const decoded = vi.spyOn(request, 'text');
  expect((await ask(request)).kind).toBe('reply');
  expect(decoded).not.toHaveBeenCalled();
});

test('prose, which takes fewer tokens than the code that the model usually gets, is not taken for a cut', async () => {
  const ask = await served(3, 4096);
  upstream().answer('local', whole({ content: 'ok' }, { usage: { prompt_tokens: 2050 } }));
  expect((await ask(chat({}, sized(PROSE, 2050 * 6)))).kind).toBe('reply');
});
