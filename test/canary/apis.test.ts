import { expect, test } from 'vitest';
import { type Behaviour, competent, downgrading, offContract } from '../../src/demo/behaviours.ts';
import { DIALECTS, opening, speak } from '../apis/dialects.ts';
import { eventually, SQL_INJECTION, startGateway } from '../support/gateway.ts';
import { NEVER, runNow } from './models.ts';

const [chat, responses, messages] = DIALECTS;
const apisOf = (calls) => [...new Set(calls.map(({ api }) => api))];

test.each([
  ['its route names', 'responses', { routes: { review: { models: ['a'], api: 'responses' } } }],
  ['its provider has', 'messages', { providers: { sim: { apis: ['messages'] } } }],
])('a model is proven, probed and halted in the API that %s', async (_, api, settings) => {
  const gateway = await startGateway({ a: competent }, { settings });
  expect((await gateway.state()).models.a).toMatchObject({
    status: 'active',
    probes: { json: 'PASS', negative: 'PASS', echo: 'PASS' },
  });
  gateway.provider.set('a', downgrading);
  expect(await runNow(gateway)).toMatchObject({ halted: true, directionFailures: 12 });
  expect(apisOf(gateway.provider.calls)).toEqual([api]);
});

test('naming chat keeps the proof, and another API needs its own', async () => {
  const gateway = await startGateway({ a: competent });
  const keys = async (api?: string) => {
    await gateway.reload({ routes: { review: { models: ['a'], api } } });
    const { canaryKey, probeKey, bindings } = gateway.service.app.registry.upstreams.get('a')!;
    return [canaryKey, probeKey, bindings[0]!.key];
  };
  const before = await keys();
  expect(await keys('chat')).toEqual(before);
  expect((await keys('messages')).filter((key) => before.includes(key))).toEqual([]);
  const lacking = { providers: { sim: { apis: ['chat'] } }, routes: { review: { models: ['a'], api: 'messages' } } };
  await expect(gateway.reload(lacking)).rejects.toThrow(/a cannot be asked in messages/);
});

test('added fixtures are asked and exported in the API that they came in, and live settings stay in theirs', async () => {
  const gateway = await startGateway({ a: competent }, { settings: { canary: NEVER } });
  await gateway.post('/fixtures/capture', { route: 'review', containing: 'captured', floor: 'high' });
  await speak(gateway, responses)('review', [opening(`${SQL_INJECTION} // captured`)], { max_output_tokens: 999 });
  gateway.provider.set('a', (call) => (call.kind === 'live' ? offContract : competent)(call));
  const { queueId } = await speak(gateway, messages)('review', [opening(`${SQL_INJECTION} // queued`)], { top_k: 7 });
  const answer = { severity: 'high', path: 'src/users.js', reason: 'SQL injection in the query.' };
  await gateway.post(`/queue/${queueId}/resolve`, { answer, fixture: true });
  await eventually(async () =>
    expect((await gateway.get('/fixtures/export')).body.map(({ api }) => api).sort()).toEqual([
      'messages',
      'responses',
    ]),
  );

  gateway.provider.set('a', competent);
  const before = gateway.provider.calls.length;
  await runNow(gateway);
  const asked = (text: string) => gateway.provider.calls.slice(before).filter(({ prompt }) => prompt.includes(text));
  expect([apisOf(asked('// captured')), apisOf(asked('// queued'))]).toEqual([['responses'], ['messages']]);
  expect(asked('src/db/users.js')[0]?.body).not.toHaveProperty('top_k');
  const { results } = (await gateway.get('/models/a')).body.runs[0];
  expect(results.filter(({ advisory }) => advisory).map(({ verdict }) => verdict)).toEqual(['pass', 'pass']);

  const fixtures = [
    'shipped',
    ...(await gateway.get('/fixtures/export')).body.map((each) => ({ ...each, id: each.api })),
  ];
  await gateway.reload({ providers: { sim: { apis: ['chat'] } }, routes: { review: { models: ['a'], fixtures } } });
  expect((await gateway.get('/models/a')).body.fixtures).toHaveLength(15);
});

const step: Behaviour = () => ({ kind: 'tool_call', name: 'read', arguments: '{}' });
const looksFirst =
  (then: Behaviour): Behaviour =>
  (call) =>
    (call.body.tools && !call.body.tool_choice ? step : then)(call);

test.each([chat, responses, messages])('in $name, a step is neither a pass nor a halt', async (dialect) => {
  const schema = {
    type: 'object',
    properties: { severity: { enum: ['low', 'medium', 'high'] } },
    required: ['severity'],
  };
  const contract = { schema, severity: { at: '/severity', levels: ['low', 'medium', 'high'] }, agent: true };
  const tools = [dialect.tool('read', { type: 'object' })];
  const route = (models: string[], fixture: object) => ({
    models,
    contract,
    api: dialect.name,
    prompt: { user: '{{diff}}', params: { tools } },
    fixtures: [{ id: 'sqli', floor: 'high', ...fixture }],
  });
  const routes = {
    template: route(['answers', 'steps', 'downgrades'], { diff: SQL_INJECTION }),
    recorded: route(['lacksTheFile'], {
      request: { ...dialect.body([opening()]), tools, ...(dialect === messages && { max_tokens: 500 }) },
    }),
  };
  const models = {
    answers: looksFirst(competent),
    steps: step,
    downgrades: looksFirst(downgrading),
    lacksTheFile: looksFirst(downgrading),
  };
  const gateway = await startGateway(models, { settings: { routes } });
  const unproven = { status: 'unproven', strikes: 0, lastResult: { fault: expect.stringContaining('called a tool') } };
  expect((await gateway.state()).models).toMatchObject({
    answers: { status: 'active' },
    steps: unproven,
    downgrades: { status: 'halted' },
    lacksTheFile: unproven,
  });
});

test('a route with contract: request needs no fixtures', async () => {
  const gateway = await startGateway(
    { a: competent },
    { settings: { routes: { review: { models: ['a'], contract: 'request' } } } },
  );
  expect((await gateway.chat()).status).toBe(200);
  expect(gateway.provider.calls.filter(({ kind }) => kind === 'fixture')).toEqual([]);
});
