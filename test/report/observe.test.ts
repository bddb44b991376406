import { describe, expect, onTestFinished, test } from 'vitest';
import { competent, downgrading, offContract } from '../../src/demo/behaviours.ts';
import { review } from '../../src/demo/reviewer.ts';
import { DIALECTS, opening, speak } from '../apis/dialects.ts';
import { eventually, SQL_INJECTION, startGateway, uniqueRequest } from '../support/gateway.ts';
import { type Play, replyCases, type Script, startUpstream } from '../support/upstream.ts';

const KEY = 'provider-key-for-tests';
const FINDING = JSON.stringify(review(SQL_INJECTION));
const COUNTS = ['requests', 'delivered', 'held', 'reasons', 'codes'];
const countsOf = (report: any) => Object.fromEntries(COUNTS.map((key) => [key, report[key]]));
const bytesOf = ({ sse, raw, body }: Play) => sse?.join('') ?? raw ?? JSON.stringify(body) ?? '';
const frame = (delta: object, finish: string | null = null) =>
  `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason: finish }] })}\n\n`;

/** Two routes that differ only in their mode, each with a scripted model of its own. */
async function startPair(script: Script, route: object = {}) {
  const upstream = await startUpstream({ watched: script, enforced: script });
  onTestFinished(() => upstream.close());
  const settings = {
    providers: { sim: { baseUrl: upstream.baseUrl, apiKey: KEY } },
    canary: { probes: 'off' },
    routes: {
      review: { models: ['watched'], fixtures: 'none', mode: 'observe', ...route },
      strict: { models: ['enforced'], fixtures: 'none', ...route },
    },
  };
  const gateway = await startGateway({ watched: competent, enforced: competent }, { settings, settle: false });
  const post = (body: object, signal?: AbortSignal, path = '/chat/completions') =>
    fetch(`${gateway.url}/v1${path}`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(body),
      signal,
    });
  const report = async (name = 'review') => (await gateway.get(`/routes/${name}/report`)).body;
  return { ...gateway, upstream, post, report };
}

test("every provider's reply reaches the client as it came, and is counted as a route that enforces treats it", async () => {
  const { upstream, post, report, get } = await startPair({});
  const cases = replyCases.filter((each) => each.expect !== 'failover' && !each.upstream.cut);
  for (const { id, upstream: play, request, prompt } of cases) {
    for (const model of ['watched', 'enforced']) upstream.answer(model, play);
    const body = uniqueRequest(prompt, { stream: play.sse !== undefined, ...request });
    const observed = await post(body);
    const text = Buffer.from(await observed.arrayBuffer()).toString();
    expect([id, observed.status, text]).toEqual([id, play.status ?? 200, bytesOf(play).toWellFormed()]);
    await (await post({ ...body, model: 'strict' })).text();
  }
  const [would, did] = [await report(), await report('strict')];
  expect(countsOf(would)).toEqual(countsOf(did));
  expect(would).toMatchObject({ requests: cases.length, retried: 0, observed: cases.length });
  expect(would.held).toBe(cases.filter((each) => each.expect === 'hold').length);
  expect((await get('/queue?route=strict')).body.total).toBe(would.held);
  expect((await get('/queue?route=review')).body.total).toBe(0);
});

test('a success that cannot be read is passed on after one call, however often it comes', async () => {
  const { upstream, post, report } = await startPair({ raw: '{"choices":[{"mess' });
  for (let sent = 0; sent < 12; sent++) expect(await (await post(uniqueRequest())).text()).toBe('{"choices":[{"mess');
  const sse = [frame({ content: '{"sev' }), 'data: {garbled\n\n', frame({ content: 'erity' }), ': bye\n\n'];
  upstream.answer('watched', { sse });
  expect(await (await post(uniqueRequest(undefined, { stream: true }))).text()).toBe(sse.join(''));
  expect(upstream.calls()).toBe(13);
  expect(await report()).toMatchObject({ requests: 13, retried: 13, held: 0 });
});

test('a reply to a cut prompt is passed on, streamed or not, and counted as asked again', async () => {
  const usage = { prompt_tokens: 2048, completion_tokens: 30 };
  const body = { choices: [{ message: { content: FINDING }, finish_reason: 'stop' }], usage };
  const sse = [frame({ content: FINDING }, 'stop'), `data: ${JSON.stringify({ choices: [], usage })}\n\n`];
  const { post, report } = await startPair((call) => (call.body.stream ? { sse } : { body }));
  for (const stream of [false, true])
    expect(await (await post(uniqueRequest('a long diff, '.repeat(2000), { stream }))).text()).toContain('2048');
  expect(await report()).toMatchObject({ requests: 2, retried: 2 });
});

test("a provider's error keeps its status, body and Retry-After, and loses only the gateway's key", async () => {
  const { upstream, post, report } = await startPair({});
  const rejection = '{ "error": {"message": "Unknown parameter: x", "own": [1]} }';
  upstream.answer('watched', { status: 422, raw: rejection });
  for (const stream of [false, true, false, false, false]) {
    const response = await post({ ...uniqueRequest(), user: 'same', stream });
    expect([response.status, await response.text()]).toEqual([422, rejection]);
  }
  upstream.answer('watched', { status: 401, raw: `Bad key ${KEY}.`, headers: { 'content-type': 'text/plain' } });
  const refused = await post(uniqueRequest());
  expect([refused.status, await refused.text()]).toEqual([401, 'Bad key [redacted].']);
  upstream.answer('watched', { status: 429, raw: '{"error":"slow"}', headers: { 'retry-after': '600' } });
  const limited = await post(uniqueRequest());
  expect([limited.status, limited.headers.get('retry-after'), await limited.text()]).toEqual([
    429,
    '600',
    '{"error":"slow"}',
  ]);
  expect((await report()).reasons).toEqual({ rejected: 5, unreachable: 2 });
});

test('a stream flows before it has ended, and is judged though the client hangs up at its last event', async () => {
  let write: (text: string) => void;
  const { post, report } = await startPair((_call, response) => {
    write = (text) => response.write(text);
    response.writeHead(200, { 'content-type': 'text/event-stream' }).write(frame({ content: 'Looks ' }));
  });
  const hangUp = new AbortController();
  const reader = (await post(uniqueRequest(undefined, { stream: true }), hangUp.signal)).body!.getReader();
  const read = async () => Buffer.from((await reader.read()).value!).toString();
  expect(await read()).toBe(frame({ content: 'Looks ' }));
  write!(`${frame({ content: 'fine.' }, 'stop')}data: [DONE]\n\n`);
  expect(await read()).toContain('[DONE]');
  hangUp.abort();
  await eventually(async () =>
    expect(await report()).toMatchObject({ reasons: { violation: 1 }, examples: [{ reply: 'Looks fine.' }] }),
  );
});

test("an error in the middle of a stream comes in the provider's words, after one call", async () => {
  const { upstream, post, report } = await startPair({});
  const event = (data: any) => `event: ${data.type}\ndata: ${JSON.stringify(data)}\n\n`;
  const error = { type: 'overloaded_error', message: 'Overloaded' };
  const streams = {
    chat: [frame({ content: '{"sev' }), `data: ${JSON.stringify({ error })}\n\n`],
    responses: [
      { type: 'response.output_item.added', output_index: 0, item: { type: 'message', id: 'm', content: [] } },
      { type: 'response.output_text.delta', output_index: 0, content_index: 0, item_id: 'm', delta: '{"sev' },
      { type: 'response.failed', response: { status: 'failed', error } },
    ].map(event),
    messages: [
      { type: 'message_start', message: { id: 'm', role: 'assistant', content: [] } },
      { type: 'content_block_start', index: 0, content_block: { type: 'text', text: '' } },
      { type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text: '{"sev' } },
      { type: 'error', error },
    ].map(event),
  };
  for (const dialect of DIALECTS) {
    const sse = streams[dialect.name];
    let fail: () => void;
    upstream.answer('watched', (_call, response) => {
      fail = () => response.end(sse.at(-1));
      response.writeHead(200, { 'content-type': 'text/event-stream' }).write(sse.slice(0, -1).join(''));
    });
    const response = await post(
      { model: 'review', ...dialect.body([opening()]), stream: true },
      undefined,
      dialect.path,
    );
    fail!();
    expect(await response.text()).toBe(sse.join(''));
  }
  expect(upstream.calls()).toBe(DIALECTS.length);
  expect(await report()).toMatchObject({ retried: DIALECTS.length, held: 0 });
});

test('under `contract: request`, what is unchecked or has an unusable schema passes too', async () => {
  const body = { choices: [{ message: { content: 'Hello.' }, finish_reason: 'stop' }] };
  const { post, report } = await startPair({ body }, { contract: 'request' });
  const under = (schema: object) => ({ response_format: { type: 'json_schema', json_schema: { name: 'x', schema } } });
  for (const more of [{}, under({ type: 'object' }), under({ $ref: '#/nowhere' })]) {
    expect(await (await post(uniqueRequest('Hi', more))).json()).toEqual(body);
    await (await post(uniqueRequest('Hi', { ...more, model: 'strict' }))).text();
  }
  for (const name of ['review', 'strict'])
    expect(await report(name)).toMatchObject({ delivered: 1, held: 1, refused: 1 });
});

test('a background stream passes, and is counted as the refusal that enforcing gives it', async () => {
  const { post, report } = await startPair({ body: { status: 'completed', output: [] } });
  const request = { input: 'Hi', background: true, stream: true };
  expect((await post({ ...request, model: 'review' }, undefined, '/responses')).status).toBe(200);
  expect((await post({ ...request, model: 'strict' }, undefined, '/responses')).status).toBe(400);
  expect(await report()).toMatchObject({ requests: 1, refused: 1 });
});

describe.each(DIALECTS)('$name', (dialect) => {
  test('good and bad replies are all delivered, and the counts are those of a route that enforces', async () => {
    const routes = {
      review: { models: ['a'], fixtures: 'none', mode: 'observe', notice: true },
      strict: { models: ['a'], fixtures: 'none' },
    };
    const gateway = await startGateway({ a: competent }, { settings: { routes }, settle: false });
    const ask = speak(gateway, dialect);
    const texts = [FINDING, `\`\`\`json\n${FINDING}\n\`\`\``, FINDING.replace('high', 'warning'), 'All good.'];
    const answers = [...texts.map((text) => ({ text })), { text: FINDING, finish: 'length' as const }];
    for (const answer of answers) {
      gateway.provider.set('a', () => ({ kind: 'text', ...answer }));
      for (const stream of [false, true]) {
        const { status, model, said, text } = await ask('review', [opening()], { stream });
        expect([status, model]).toEqual([200, 'a']);
        if ('finish' in answer) expect(text).toContain('severity');
        else expect(said?.text).toBe(answer.text);
        await ask('strict', [opening()], { stream });
      }
    }
    const [would, did] = await Promise.all(['review', 'strict'].map((name) => gateway.get(`/routes/${name}/report`)));
    expect(countsOf(would!.body)).toEqual(countsOf(did!.body));
    expect(would!.body).toMatchObject({ delivered: 4, held: 6, codes: { 'enum:severity': 2, truncated: 2 } });
  });
});

test('a model that fails its fixtures serves and is reported, until a person halts it', async () => {
  const routes = { review: { models: ['a'], mode: 'observe' } };
  const gateway = await startGateway({ a: downgrading }, { settings: { routes } });
  expect((await gateway.chat()).status).toBe(200);
  gateway.provider.set('a', offContract);
  expect((await gateway.chat()).text).toContain('warning');
  expect((await gateway.state()).models.a).toMatchObject({ halted: false, strikes: 0 });
  const { canary, summary } = (await gateway.get('/routes/review/report')).body;
  expect(canary).toMatchObject([
    { model: 'a', halts: 1, lastHalt: { reason: expect.stringContaining('below its floor') } },
  ]);
  expect(summary.join(' ')).toMatch(
    /would have held 1 of 2 requests.*too little data.*a would have been halted in 1 of/,
  );

  await gateway.post('/halt', { model: 'a', reason: 'By hand' });
  const { status, body } = await gateway.chat();
  expect([status, body.error.code]).toEqual([503, 'no_eligible_model']);
  expect((await gateway.state()).queue.open).toBe(0);
});
