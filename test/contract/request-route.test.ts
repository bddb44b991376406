import { describe, expect, it, onTestFinished } from 'vitest';
import { finalMessage } from '../../src/contract/compose.ts';
import { preset } from '../../src/contract/presets/index.ts';
import { protocolNamed } from '../../src/protocol/index.ts';
import { requestOf } from '../../src/protocol/request.ts';
import { DIALECTS, opening, speak } from '../apis/dialects.ts';
import { eventually, startGateway } from '../support/gateway.ts';
import { startUpstream } from '../support/upstream.ts';
import { object } from './replies.ts';
import { calling, forcing } from './requests.ts';

const LABEL = object({ label: { enum: ['bug', 'billing'] } }, { required: ['label'] });

const completionOf = (choice) => ({
  id: 'r1',
  created: 1,
  model: 'm',
  fingerprint: undefined,
  usage: undefined,
  choices: [choice],
});

const settingsOf = (baseUrl: string, route: object) => ({
  providers: { scripted: { baseUrl } },
  models: { m: { provider: 'scripted' } },
  routes: { app: { models: ['m'], ...route } },
  canary: { probes: 'off' },
});

describe.each(DIALECTS)('contract: request in $name', (dialect) => {
  it("judges, holds and takes a person's answer by each request's own schema", async () => {
    const protocol = protocolNamed(dialect.name);
    let next = finalMessage('Hello.');
    const upstream = await startUpstream({
      m: ({ body }) => {
        const request = requestOf(protocol, body);
        const reply = completionOf(next);
        return body.stream
          ? { sse: [protocol.renderEvents(reply, request), protocol.streamEnd] }
          : { raw: protocol.render(reply, request) };
      },
    });
    onTestFinished(() => upstream.close());
    const gateway = await startGateway(
      {},
      { settings: settingsOf(upstream.baseUrl, { contract: 'request' }), settle: false },
    );
    const ask = (more: object, turn = opening()) => speak(gateway, dialect)('app', [turn], { ...more });
    const tools = [dialect.tool('file', LABEL), dialect.tool('read', LABEL)];

    expect((await ask({ stream: true })).said?.text).toBe('Hello.');
    next = finalMessage('```json\n{"label":"bug"}\n```');
    expect((await ask(dialect.format(LABEL))).said?.text).toBe('{"label":"bug"}');

    for (const label of ['bug', 'other']) {
      next = calling(['file', { label }]);
      for (const stream of [false, true]) expect((await ask({ tools, stream })).said?.calls).toHaveLength(1);
    }

    const [forced, turn] = [{ tools, ...forcing(dialect, 'file') }, opening()];
    const { status, queueId } = await ask(forced, turn);
    expect(status).toBe(400);
    expect((await gateway.get(`/queue/${queueId}`)).body.contract.schema).toEqual(LABEL);

    next = calling(['read', { label: 'bug' }]);
    await gateway.post(`/queue/${queueId}/retry`);
    expect((await gateway.get(`/queue/${queueId}`)).body.status).toBe('open');

    const resolve = (label: string) => gateway.post(`/queue/${queueId}/resolve`, { answer: { label } });
    expect([(await resolve('other')).status, (await resolve('billing')).status]).toEqual([400, 200]);
    const again = await ask(forced, turn);
    expect([again.model, again.said?.calls]).toMatchObject([
      'manual',
      [{ name: 'file', arguments: { label: 'billing' } }],
    ]);

    const asked = upstream.received.length;
    const refused = await ask(dialect.format({ $ref: `${upstream.baseUrl}/schema.json` }));
    expect([refused.status, refused.body.error.code, refused.queueId]).toEqual([400, 'invalid_schema', null]);
    expect(upstream.received.slice(asked).filter(({ text }) => !text || text.includes('$ref'))).toEqual([]);

    const metrics = (await gateway.send('GET', '/metrics')).text;
    expect(metrics).toContain('canarygate_unjudged_replies_total{route="app",kind="unchecked"} 1');
    expect(metrics).toContain('canarygate_unjudged_replies_total{route="app",kind="step"} 4');
    expect(metrics).toContain('canarygate_step_violations_total{model="m"} 2');
  });
});

it.each([
  [
    { contract: { schema: 'request' }, prompt: { user: '{{input}}' }, fixtures: [{ id: 'a', input: 'b' }] },
    /prompt\.params.*output schema/,
  ],
  [{ contract: 'review', fixtures: [{ id: 'a', floor: 'low', request: {} }] }, /not valid in the chat API/],
])('refuses a fixture that no reply could pass: %#', async (route, message) => {
  await expect(startGateway({}, { settings: settingsOf('http://127.0.0.1:1/v1', route) })).rejects.toThrow(message);
});

const location = { absolute_file_path: 'a.js', line_range: { start: 1, end: 1 } };

it.each([
  [
    'codex',
    '/v1/responses',
    {
      findings: [{ title: 'Injection', body: '', confidence_score: 1, priority: 0, code_location: location }],
      overall_correctness: 'patch is incorrect',
      overall_explanation: 'It is unsafe.',
      overall_confidence_score: 1,
    },
  ],
  [
    'claude-code',
    '/v1/messages',
    [{ file: 'a.js', line: 1, summary: 'Injection.', failure_scenario: '', severity: 'important' }],
  ],
  ['shippie', '/v1/responses', { filePath: 'a.js', comment: 'Injection.' }],
])("the canary proves a model for %s in the agent's own API", async (name, path, finding) => {
  const { contract, api } = preset(name)!;
  const protocol = protocolNamed(api);
  const upstream = await startUpstream({
    m: ({ body }) => ({ raw: protocol.render(completionOf(contract.compose(finding)), requestOf(protocol, body)) }),
  });
  onTestFinished(() => upstream.close());
  const gateway = await startGateway({}, { settings: settingsOf(upstream.baseUrl, { contract: name }), settle: false });
  await eventually(async () => expect((await gateway.state()).models.m).toMatchObject({ runs: 1, status: 'active' }));
  expect(upstream.received.map(({ url }) => url)).toEqual(Array(15).fill(path));
});
