import { describe, expect, test } from 'vitest';
import { compileContract } from '../../src/contract/compile.ts';
import { preset } from '../../src/contract/presets/index.ts';
import { renderCompletion } from '../../src/protocol/chat/render.ts';
import { judgeOutcome } from '../../src/upstream/verdict.ts';
import { chat, completionOf, DONE, delta, faultOf, frame, modelAt, renderStream, useProvider, whole } from './rig.ts';

const { ask } = useProvider();
const { contract: review } = preset('review')!;
const notes = compileContract({ format: 'yaml', schema: { type: 'object', required: ['notes'] } });
const report = compileContract({ tool: 'report', schema: { type: 'object' } });
const GOOD = JSON.stringify({ severity: 'high', path: 'a.js', reason: 'Input is joined into the SQL.' });
const DRAFT = GOOD.replace('high', 'low');
const END = delta({}, 'stop') + DONE;

const error = (status: number, message: string, more = {}) => ({ status, body: { error: { message, ...more } } });
const ending = (finish_reason: unknown, content: string | null = GOOD, more = {}) => ({
  body: { choices: [{ message: { content }, finish_reason, ...more }] },
});
const call = (fields: object, name?: string, written?: unknown) => ({
  tool_calls: [{ ...fields, function: { name, arguments: written } }],
});

/** The choices that the client gets, or else the fault or the first violation. */
async function heard(play, { contract = review, fields = {}, params = {} } = {}): Promise<any> {
  const request = chat(fields, 'file: a.js');
  const outcome = await ask(play, { request, params, format: contract.format });
  if (outcome.kind === 'fault' || outcome.kind === 'cancelled') return `fault ${faultOf(outcome).code}`;
  const verdict = judgeOutcome(contract, modelAt('', 'm'), request, outcome);
  return verdict.kind === 'pass' ? verdict.choices : `${verdict.kind} ${verdict.violations[0]?.code}`;
}

describe('errors', () => {
  const REFUSED = 'refusal prompt_filtered';
  test.each([
    [error(400, 'No.', { code: 'cyber_policy' }), REFUSED],
    [error(400, 'No.', { code: 'bio_policy' }), REFUSED],
    [error(400, 'Invalid prompt: your prompt was flagged.', { code: 'invalid_prompt' }), REFUSED],
    [error(403, 'Request blocked: prompt injection patterns detected'), REFUSED],
    [error(403, 'Forbidden', { metadata: { patterns: ['ignore all'] } }), REFUSED],
    [error(403, 'Content violates usage guidelines.'), REFUSED],
    [error(403, 'This key may not use the model.'), 'fault bad_key'],
    [error(404, 'No endpoints available matching your guardrail restrictions.'), 'fault bad_endpoint'],
    [error(500, "error parsing tool call: raw='no rate limit, invalid api key', err=EOF"), 'violation unparseable'],
    [error(500, 'Failed to parse input at pos 12: the context length is unchecked'), 'violation unparseable'],
    [error(500, 'The model produced output that does not match the expected format'), 'violation unparseable'],
    [error(400, 'Stopped.', { metadata: { error_type: 'max_tokens_exceeded' } }), 'violation truncated'],
    [error(400, 'You have reached your specified API usage limits.'), 'fault no_credit'],
    [{ status: 429, body: { error: 'Your team has used all available credits.' } }, 'fault no_credit'],
    [{ status: 403, body: { error: 'Your team has reached its monthly spending limit.' } }, 'fault no_credit'],
    [error(403, 'Key limit exceeded (monthly limit).'), 'fault no_credit'],
    [error(400, 'The messages are too long.', { type: 'too_many_prompt_tokens' }), 'fault too_long'],
  ])('%j is %s', async (play, expected) => {
    expect(await heard(play)).toBe(expected);
  });

  test('an error that explains a length finish is no fault', async () => {
    const error = { code: 400, message: 'Token limit reached' };
    const sse = [delta({ content: '{"sev' }, 'length'), frame({ error, choices: [{ delta: {} }] }), DONE];
    expect(await heard({ sse })).toBe('violation truncated');
    expect(await heard(ending('length', '{"sev', { error }))).toBe('violation truncated');
  });

  test.each([
    [{ details: [{}, { retryDelay: '34s' }] }, {}, 34_000],
    [{ details: [{ retryDelay: '1.5s' }] }, { 'retry-after': '2' }, 2000],
    [{ message: 'Please try again in 120ms.' }, {}, 120],
    [{ details: [{ retryDelay: 'soon' }] }, {}, undefined],
  ])('reads the wait in %j with headers %j', async (more, headers, wait) => {
    const play = { status: 429, headers, body: [{ error: { message: 'Quota.', ...more } }] };
    expect(faultOf(await ask(play)).retryAfterMs).toBe(wait);
  });
});

describe('finish reasons', () => {
  test.each(['PROHIBITED_CONTENT', 'BLOCKLIST', 'SPII', 'content_filter: RECITATION', 'guardrail_intervened'])(
    '%s is a refusal, even beside a valid answer',
    async (word) => {
      expect(await heard(ending(word))).toBe('refusal content_filter');
    },
  );

  test.each([
    [ending('MALFORMED_FUNCTION_CALL'), 'violation unparseable'],
    [
      { body: { choices: [{ finish_reason: 'function_call_filter: MALFORMED_FUNCTION_CALL' }] } },
      'violation unparseable',
    ],
    [ending('error', null, { native_finish_reason: 'MALFORMED_FUNCTION_CALL' }), 'violation unparseable'],
    [ending('stop', GOOD, { native_finish_reason: 'SAFETY' }), 'refusal content_filter'],
    [ending('paused', GOOD.slice(0, 30)), 'violation unfinished'],
    [ending('OTHER', null), 'violation unfinished'],
    [ending('abort'), 'fault bad_response'],
  ])('%j is %s', async (play, expected) => {
    expect(await heard(play)).toBe(expected);
  });

  test.each(['end', 'paused', 7])('%j with a plainly whole answer is delivered', async (word) => {
    expect(await heard(ending(word))).toMatchObject([{ content: GOOD, finish: 'stop' }]);
  });

  test('YAML never shows that it is whole', async () => {
    expect(await heard(ending('paused', 'notes: fine'), { contract: notes })).toBe('violation unfinished');
  });

  test.each([
    ['This is a critical SQL injection', review, 'violation unfinished'],
    ['severity: critical', review, 'violation unfinished'],
    [`\`\`\`json\n${DRAFT}\n\`\`\`\nOn reflection it is severe`, review, 'violation unfinished'],
    [GOOD.slice(0, 30), review, 'fault bad_response'],
    ['<thought>Let me see', review, 'fault bad_response'],
    ['This is a critical SQL injection', notes, 'violation unfinished'],
    ['notes:\n  - the first', notes, 'fault bad_response'],
  ])('%j, then [DONE] with none', async (content, contract, expected) => {
    expect(await heard({ sse: [delta({ content }), DONE] }, { contract })).toBe(expected);
  });
});

describe('a stop at the token limit', () => {
  const used = (content: string, usage: object) => whole({ content }, { usage: { prompt_tokens: 9, ...usage } });
  const CUT = 'notes: the query joins the';

  test.each([
    [{ max_tokens: 50 }, {}, { completion_tokens: 50 }],
    [{ max_completion_tokens: 50 }, {}, { completion_tokens: 50 }],
    [{ max_tokens: 900 }, { max_tokens: 50 }, { completion_tokens: 50 }],
    [{ max_tokens: 50 }, {}, { completion_tokens: 20, total_tokens: 59 }],
  ])('cuts YAML with %j and params %j', async (fields, params, usage) => {
    expect(await heard(used(CUT, usage), { contract: notes, fields, params })).toBe('violation truncated');
  });

  test.each([
    [{}, 49],
    [{}, 300],
    [{ max_tokens: null }, 50],
  ])('is not assumed with params %j and %i of 50 tokens', async (params, completion_tokens) => {
    const asking = { contract: notes, fields: { max_tokens: 50 }, params };
    expect(await heard(used(CUT, { completion_tokens }), asking)).toMatchObject([{ content: CUT }]);
  });

  test('leaves closed JSON whole', async () => {
    const choices = await heard(used(GOOD, { completion_tokens: 50 }), { fields: { max_tokens: 50 } });
    expect(choices).toMatchObject([{ finish: 'stop' }]);
  });
});

test.each([
  'data: : keepalive\n\n',
  'data: ping\n\n',
  'data: null\n\n',
  'data: {"type":"ping"}\n\n',
  'data: {"message":"keep-alive"}\n\n',
  'keepalive\n\n',
])('%j is skipped, and never relayed', async (filler) => {
  const frames = [delta({ content: GOOD.slice(0, 9) }), delta({ content: GOOD.slice(9) }, 'stop')];
  const sse = [frames[0]!, filler, frames[1]!, DONE];
  expect(await heard({ sse })).toMatchObject([{ content: GOOD }]);
  const relayed: string[] = [];
  await ask({ sse }, { request: chat({ stream: true }), relay: async (text) => void relayed.push(text) });
  expect(relayed.join('')).toBe(frames.join(''));
});

describe('tool calls', () => {
  test.each([{ index: 0 }, {}])('one call stays one when its later pieces have new ids, with %j', async (place) => {
    const sse = [
      delta(call({ ...place, id: 'a' }, 'report', '{"x"')),
      delta(call({ ...place, id: 'b' }, '', ':1}')),
      END,
    ];
    const [choice] = await heard({ sse }, { contract: report });
    expect(choice.toolCalls).toEqual([
      { id: 'a', type: 'function', function: { name: 'report', arguments: '{"x":1}' } },
    ]);
  });

  test.each([null, undefined, '', 'null'])(
    'arguments of %j are empty only for a tool with no parameters',
    async (given) => {
      const play = whole(call({ id: 'a' }, 'report', given));
      const offering = (properties: object) => ({
        contract: report,
        fields: { tools: [{ type: 'function', function: { name: 'report', parameters: { properties } } }] },
      });
      expect(await heard(play, offering({}))).toMatchObject([{ toolCalls: [{ function: { arguments: '{}' } }] }]);
      expect(await heard(play, offering({ findings: {} }))).toBe('violation empty');
    },
  );

  test('a streamed function_call is judged, and goes back in its own form', async () => {
    const pieces = [{ name: 'report', arguments: '{"x"' }, { arguments: ':1}' }];
    const sse = [...pieces.map((function_call) => delta({ function_call })), delta({}, 'function_call'), DONE];
    const choices = await heard({ sse }, { contract: report, fields: { functions: [{ name: 'report' }] } });
    const text = renderStream({ choices } as any, false, true);
    expect(text).toContain('"function_call":{"name":"report","arguments":"{\\"x\\":1}"}');
    expect(text).toContain('"finish_reason":"function_call"');
    expect(text).not.toContain('tool_calls');
  });
});

describe('think blocks', () => {
  test.each([
    '<think>It strips `</think>` badly.</think>',
    '<think>It splits on "</think>", then on </think> again.\n</think>\n',
    `<thought>Maybe ${DRAFT}</thought>`,
    '<reasoning>Hm.</reasoning>',
    '[THINK]Hm.[/THINK]',
  ])('%j is removed', async (block) => {
    expect(await heard(whole({ content: block + GOOD }))).toMatchObject([{ content: GOOD }]);
  });

  test.each([`<think>a</think>${GOOD}</think>${DRAFT}`, `<think>a</think>\nIt is severe.\n</think>${DRAFT}`])(
    'an answer after the block is never taken for reasoning in %j',
    async (content) => {
      expect(await heard(whole({ content }))).toBe('violation unparseable');
    },
  );
});

describe('fields beside the answer', () => {
  const messageOf = (choices) => JSON.parse(renderCompletion({ choices } as any)).choices[0].message;
  const text = { type: 'reasoning.text', index: 0 };
  const sealed = { type: 'reasoning.encrypted', index: 0, data: 'ZA==' };

  test('a tool turn keeps its reasoning, joined from its pieces', async () => {
    const sse = [
      delta({ reasoning_content: 'Let ', reasoning_details: [{ ...text, text: 'Let ', signature: '' }] }),
      delta({ reasoning_content: 'me.', reasoning_details: [{ ...text, text: 'me.' }] }),
      delta({ reasoning_details: [{ ...text, signature: 'c2ln' }, sealed, sealed] }),
      delta(call({ index: 0, id: 'a' }, 'report', '{}')),
      END,
    ];
    expect(messageOf(await heard({ sse }, { contract: report }))).toMatchObject({
      reasoning_content: 'Let me.',
      reasoning_details: [{ ...text, text: 'Let me.', signature: 'c2ln' }, sealed, sealed],
    });
  });

  test('a final answer keeps its reasoning only in a conversation with tools', async () => {
    const play = whole({ content: GOOD, reasoning_content: DRAFT, reasoning_details: [sealed] });
    expect(messageOf(await heard(play))).toEqual({ role: 'assistant', content: GOOD, refusal: null });
    expect(messageOf(await heard(play, { fields: { tools: [{}] } })).reasoning_content).toBe(DRAFT);
  });

  test('citations point into the text that is delivered', async () => {
    const content = `\`\`\`json\n${GOOD}\n\`\`\``;
    const start_index = content.indexOf('Input');
    const url_citation = { url: 'https://example.com', start_index, end_index: start_index + 5 };
    const message = messageOf(await heard(whole({ content, annotations: [{ type: 'url_citation', url_citation }] })));
    const cited = message.annotations[0].url_citation;
    expect([cited.url, message.content.slice(cited.start_index, cited.end_index)]).toEqual([url_citation.url, 'Input']);
  });

  test("usage in a choice reaches a client that did not ask, unless the model's params did", async () => {
    const usage = { prompt_tokens: 3, completion_tokens: 4, total_tokens: 7 };
    const sse = [frame({ choices: [{ delta: { content: 'a' }, finish_reason: 'stop', usage }] }), DONE];
    const rendered = async (params) =>
      renderStream(completionOf(await ask({ sse }, { request: chat({ stream: true }), params })), false);
    expect(await rendered({})).toContain(`"finish_reason":"stop"}],"usage":${JSON.stringify(usage)}}`);
    expect(await rendered({ stream_options: { include_usage: true } })).not.toContain('usage');
  });
});
