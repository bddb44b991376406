import { expect, test } from 'vitest';
import { replyCases } from '../support/upstream.ts';
import { chat, completionOf, expectKind, faultOf, KEY, useProvider, whole } from './rig.ts';

const { ask, upstream } = useProvider();
const error = (status: number, message: string, more = {}) => ({ status, body: { error: { message, ...more } } });

/** The failover cases by their fault's code, and whether asking again can help. */
const FAULTS = {
  'server_error, retry': '503 200-with-error 200-with-error-in-choice stream-error-frame stream-error-without-wrapper',
  server_error: 'html-403',
  'rate_limited, retry': '200-with-429 rate-limit-that-speaks-of-tokens',
  'network, retry': 'connection-reset',
  timeout: 'html-524',
  no_credit: '429-out-of-quota 402 no-credit-as-400',
  bad_key: '401 bad-key-as-400-in-array bad-key-as-400-by-reason',
  bad_endpoint: '200-with-error-string redirect',
  too_long: `rate-cap-as-413 context-too-small prompt-silently-cut context-overflow-without-code context-overflow-by-type
    context-overflow-as-500 context-overflow-as-200`,
  rejected: 'stream-error-frame-first unknown-field-in-array unknown-field-as-422 response-format-rejected',
};

test.each(replyCases.filter((each) => each.expect === 'failover'))('$id is classified', async (each) => {
  const fault = faultOf(await ask(each.upstream, { request: chat(each.request, each.prompt) }));
  const expected = Object.entries(FAULTS).find(([, ids]) => ids.split(/\s+/).includes(each.id))?.[0];
  expect(fault.code + (fault.retryable ? ', retry' : '')).toBe(expected ?? 'bad_response, retry');
  expect(fault.requestCaused).toBe(['too_long', 'rejected'].includes(fault.code));
});

test.each([
  [400, 'Something new.', 'rejected'],
  [400, "Unknown parameter: 'credit balance'.", 'rejected'],
  [400, 'Unrecognized request argument supplied: invalid_api_key', 'rejected'],
  [400, "'rate limit' is not one of ['system', 'user']", 'rejected'],
  [404, 'No endpoints found that support tool use.', 'rejected'],
  [404, 'Not found.', 'bad_endpoint'],
  [400, 'Too many tokens, please wait before trying again.', 'rate_limited'],
  [429, 'You exceeded your current quota, please check your plan and billing details.', 'rate_limited'],
  [429, 'Request too large for this model on tokens per min.', 'too_long'],
  [400, 'The input token count (9) exceeds the maximum number of tokens allowed (8).', 'too_long'],
  [504, 'Gateway timeout.', 'timeout'],
])('%i "%s" is %s', async (status, message, code) => {
  expect(faultOf(await ask(error(status, message))).code).toBe(code);
});

test('reads the error of the provider behind an aggregator', async () => {
  const raw = JSON.stringify({ error: { message: 'prompt is too long' } });
  expect(faultOf(await ask(error(400, 'Provider returned error', { metadata: { raw } }))).code).toBe('too_long');
});

test.each([
  [error(400, 'Not here.', { param: 'temperature' }), 'temperature'],
  [error(400, '`temperature` is deprecated for this model.'), 'temperature'],
  [error(400, 'Temperature must be 1.'), 'temperature'],
  [error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'."), 'max_tokens'],
  [{ status: 422, body: { detail: [{ loc: ['body', 'seed'], msg: 'Not permitted' }] } }, 'seed'],
  [error(400, 'Please stop.'), undefined],
])('names the rejected field of %j', async (play, param) => {
  expect(faultOf(await ask(play))).toMatchObject({ code: 'rejected', param });
});

test.each([
  [{ 'retry-after': '2' }, 2000],
  [{ 'retry-after': '2', 'retry-after-ms': '150' }, 150],
  [{ 'retry-after': 'Mon, 01 Jan 2024 00:00:30 GMT', date: 'Mon, 01 Jan 2024 00:00:00 GMT' }, 30_000],
  [{ 'retry-after': 'Mon, 01 Jan 2024 00:00:30 GMT' }, 0],
  [{ 'retry-after': '-5' }, undefined],
])('reads the wait in %j', async (headers, wait) => {
  expect(faultOf(await ask({ ...error(429, 'Slow down.'), headers })).retryAfterMs).toBe(wait);
});

test("a fault carries no credential, and its summary none of the provider's words", async () => {
  const provider = { headers: { 'x-token': 'Token header-secret' }, query: { key: 'query/secret' } };
  const fault = faultOf(await ask(error(401, `Marker ${KEY} header-secret query%2Fsecret`), { provider }));
  expect(fault.detail).toBe('Marker [redacted] [redacted] [redacted]');
  expect(fault.summary).not.toContain('Marker');
});

test('an error page is not quoted, and its status stands when its body is cut', async () => {
  expect(faultOf(await ask({ status: 502, raw: '<html>x</html>' })).detail).toBeUndefined();
  expect(faultOf(await ask({ status: 401, raw: '{"err', cut: true })).code).toBe('bad_key');
});

test('a redirect is not followed', async () => {
  const before = upstream().calls();
  await ask({ status: 307, headers: { location: `${upstream().baseUrl}/chat/completions` }, raw: '' });
  expect(upstream().calls()).toBe(before + 1);
});

test("bad output reported as an error keeps the model's text", async () => {
  const outcome = await ask(error(400, 'No JSON.', { code: 'json_validate_failed', failed_generation: '{oops' }));
  expect(expectKind(outcome, 'bad_output').output).toBe('{oops');
});

const CODE = '+ const total = items.reduce((sum, item) => sum + item.price, 0);\n'.repeat(1500);
const counted = (usage: object | undefined, prompt: unknown) =>
  ask(whole({ content: 'ok' }, { usage }), { request: chat({}, prompt) });

test.each([2048, 2050, 4096, 4090, 8192, 6000])(
  '%i tokens for a far longer prompt means it was cut',
  async (tokens) => {
    expect(faultOf(await counted({ prompt_tokens: tokens }, CODE))).toMatchObject({
      code: 'too_long',
      retryable: false,
    });
  },
);

test.each([
  ['no usage', undefined, CODE],
  ['zero usage', { prompt_tokens: 0 }, CODE],
  ['a small constant', { prompt_tokens: 40 }, CODE],
  ['a count near no window', { prompt_tokens: 2777 }, CODE],
  ['a cached prompt', { prompt_tokens: 2048, prompt_tokens_details: { cached_tokens: 30_000 } }, CODE],
  ['an honest count near a window', { prompt_tokens: 32_768 }, CODE],
  ['white space', { prompt_tokens: 2048 }, `x${' '.repeat(200)}${'-'.repeat(80)}\n`.repeat(500)],
  ['an image', { prompt_tokens: 1024 }, [{ type: 'image_url', image_url: { url: 'ab+cd/'.repeat(50_000) } }]],
])('%s is not taken for a cut prompt', async (_name, usage, prompt) => {
  expect(completionOf(await counted(usage, prompt)).choices[0]?.content).toBe('ok');
});
