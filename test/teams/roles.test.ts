import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { Type } from '@sinclair/typebox';
import fc from 'fast-check';
import { fastify } from 'fastify';
import { expect, onTestFinished, test } from 'vitest';
import { withoutText } from '../../src/admin/without-text.ts';
import { allows, ROLES } from '../../src/config/roles.ts';
import { competent, reviewing } from '../../src/demo/behaviours.ts';
import { enforceRoles } from '../../src/http/access.ts';
import { OneOf, OrNull, Time } from '../../src/json/shapes.ts';
import { eventually, SQL_INJECTION, startGateway, uniqueRequest } from '../support/gateway.ts';
import { admins, as, bearer, TOKENS } from './team.ts';

/** A gateway, and every endpoint that it registered, hidden ones included. */
async function gatewayWithEndpoints(settings = {}) {
  const endpoints: { method: string; url: string; role: any }[] = [];
  const servers = new Map<unknown, typeof endpoints>();
  const onStart = ({ fastify: server }: any) => {
    const own: typeof endpoints = [];
    servers.set(server, own);
    server.addHook('onRoute', ({ method, url, schema }: any) => own.push({ method, url, role: schema?.['x-role'] }));
  };
  subscribe('fastify.initialization', onStart);
  onTestFinished(() => void unsubscribe('fastify.initialization', onStart));
  const gateway = await startGateway({ a: competent, b: competent }, { settings: { auth: { admins }, ...settings } });
  endpoints.push(...[...servers.values()].find((own) => own.some(({ url }) => url === '/admin/me'))!);
  return { gateway, endpoints };
}

test('every admin endpoint declares a role, and refuses each role below it', async () => {
  const { gateway, endpoints } = await gatewayWithEndpoints();
  const guarded = endpoints.filter(({ url, method }) => url.startsWith('/admin') && method !== 'HEAD');
  expect(guarded.length).toBeGreaterThan(20);
  expect(guarded.filter(({ role }) => !ROLES.includes(role))).toEqual([]);
  expect(guarded.filter(({ method, role }) => method !== 'GET' && role === 'viewer')).toEqual([]);
  const reviewersActs = guarded.filter(({ method, role }) => method !== 'GET' && role === 'reviewer');
  expect(reviewersActs.filter(({ url }) => !url.startsWith('/admin/queue/'))).toEqual([]);

  for (const { method, url, role: needed } of guarded) {
    const path = url.replace(/:\w+|\*/g, 'none');
    // A body that no endpoint takes, so that an allowed call does nothing.
    const body = method === 'GET' ? undefined : '[]';
    expect((await gateway.send(method, path, body)).status, url).toBe(401);
    for (const role of ROLES) {
      const { status, body: answer } = await as(gateway, role)(method, path, body);
      const refusal = status === 403 ? answer.error.code : undefined;
      expect(refusal, `${role}: ${method} ${url}`).toBe(allows(role, needed) ? undefined : 'forbidden_role');
    }
  }
});

test('an endpoint that declares nothing is for operators alone', async () => {
  const { service } = await startGateway({ a: competent }, { settings: { auth: { admins } }, settle: false });
  const api: any = fastify();
  enforceRoles(api, service);
  api.get('/new', async () => ({ text: 'A prompt' }));
  const answers = await Promise.all(ROLES.map((role) => api.inject({ url: '/new', headers: bearer(TOKENS[role]) })));
  expect(answers.map((answer) => answer.body.includes('A prompt'))).toEqual([false, false, true]);
});

test('a viewer reads no prompt, reply or note from any endpoint, where a reviewer reads them all', async () => {
  const routes = {
    review: { models: ['a', 'b'], crossCheck: 'off' },
    observed: { models: ['a'], mode: 'observe', shadow: { models: ['b'], sample: 1 } },
    checked: { models: ['a', 'b'], crossCheck: 'always' },
  };
  const { gateway, endpoints } = await gatewayWithEndpoints({ routes });
  const { provider } = gateway;
  const ask = (text: string, model = 'review') =>
    gateway.chat(uniqueRequest(`file: SECRET_PATH.js\n\n+ ${text}`, { model }), { 'x-canarygate-ref': 'SECRET_REF' });
  const both = (behaviour: any) => ['a', 'b'].map((model) => provider.set(model, behaviour));
  const hold = async (live: unknown) => {
    both((call: any) => (call.kind === 'live' ? live : competent(call)));
    return (await ask('SECRET_PROMPT')).headers.get('x-canarygate-queue-id')!;
  };
  await gateway.post('/fixtures/capture', { route: 'review', containing: 'SECRET_CAPTURE', floor: 'low' });
  await gateway.post('/fixtures/capture', { route: 'review', containing: 'SECRET_WAITING', floor: 'low' });
  await ask('SECRET_CAPTURE');
  const rating = (severity: string, reason: string) => JSON.stringify({ severity, path: 'SECRET_PATH.js', reason });
  const compare = (route: string, replies: Record<string, string>) => {
    both((call: any) => (call.kind === 'live' ? replies[call.model] : competent(call)));
    return ask('SECRET_PROMPT', route);
  };
  const shadowed = (asked: number) =>
    eventually(async () => expect((await gateway.get('/routes/observed/report')).body.shadow.b.asked).toBe(asked));
  await compare('observed', { a: '{"SECRET_OBSERVED":1}', b: '{"SECRET_SHADOWKEY":1}' });
  await shadowed(1);
  await compare('observed', {
    a: rating('high', 'It says SECRET_LIVE here.'),
    b: rating('low', 'It says SECRET_SHADOW here.'),
  });
  await shadowed(2);
  await compare('checked', {
    a: rating('low', 'It says SECRET_FIRST here.'),
    b: rating('low', 'It says SECRET_SECOND here.'),
  });
  await eventually(async () =>
    expect((await gateway.get('/models/a/pairs')).text + (await gateway.get('/models/b/pairs')).text).toContain(
      'SECRET_SECOND',
    ),
  );
  const ids = [
    await hold('{"SECRET_KEY":1,"severity":"SECRET_VALUE"}'),
    await hold('SECRET_REPLY'),
    await hold({ kind: 'error', status: 400, message: 'SECRET_FAULT' }),
  ];
  const answer = { severity: 'low', path: 'SECRET_PATH.js', reason: 'SECRET_ANSWER' };
  expect((await gateway.post(`/queue/${ids[0]}/resolve`, { answer, fixture: true })).status).toBe(200);
  await gateway.post(`/queue/${ids[1]}/dismiss`, { reason: 'SECRET_NOTE' });
  provider.set(
    'a',
    reviewing(({ path }) =>
      JSON.stringify({ severity: 'low', path, reason: 'Nothing of concern, says SECRET_MISS here.' }),
    ),
  );
  provider.set(
    'b',
    reviewing((sound) => JSON.stringify({ ...sound, SECRET_EXTRA: 1 })),
  );
  await gateway.post('/canary');
  provider.set('b', (call) =>
    call.prompt.includes('req.query')
      ? '{"severity":"SECRET_DRY"}'
      : { kind: 'error', status: 500, message: 'SECRET_DRYFAULT' },
  );
  await gateway.post('/canary/dry-run', { models: ['b'] });
  await eventually(async () => expect((await gateway.get('/canary/dry-run')).body.dryRun.status).toBe('done'));
  await gateway.post('/halt', { model: 'b', reason: 'SECRET_REASON' });
  const { items, captures } = (await gateway.get('/fixtures')).body;

  const values = [
    'a',
    'b',
    'a/recall',
    'a/pairs',
    ...Object.keys(routes),
    ...ids,
    ...[...items, ...captures].map(({ id }) => id),
  ];
  const paths = endpoints
    .filter(({ method, url }) => method === 'GET' && !url.startsWith('/console'))
    // With no client keys, anyone who has an item's id may ask for its answer, so the viewer must not learn one.
    .filter(({ url }) => !/^(\/v1)?\/queue\//.test(url))
    .flatMap(({ url }) => (/[:*]/.test(url) ? values.map((value) => url.replace(/:\w+|\*/g, value)) : url));
  const readBy = async (role: keyof typeof TOKENS) => {
    const answers = await Promise.all(paths.map((path) => as(gateway, role)('GET', path)));
    const secret = new RegExp(`SECRET_[A-Z]+\\b|req\\.query|${ids.join('|')}`, 'g');
    return new Set(answers.flatMap(({ text, status }) => (status === 404 ? [] : (text.match(secret) ?? []))));
  };
  // The last is in the shipped fixtures' diffs.
  const planted = `PATH PROMPT CAPTURE WAITING KEY VALUE REPLY FAULT ANSWER NOTE MISS EXTRA REASON REF
    OBSERVED SHADOWKEY LIVE SHADOW FIRST SECOND`.split(/\s+/);
  expect([...(await readBy('reviewer'))]).toEqual(
    expect.arrayContaining([...planted.map((word) => `SECRET_${word}`), 'req.query', ...ids]),
  );
  expect([...(await readBy('viewer'))]).toEqual([]);

  const { body: evidence } = await as(gateway, 'viewer')('GET', '/admin/models/a');
  expect(evidence.state).toMatchObject({ status: 'halted', halt: { reason: expect.stringContaining('floor') } });
  expect(evidence.halt.evidence[0]).toMatchObject({ verdict: 'below_floor', severity: 'low', reply: '(hidden)' });
  const { body: log } = await as(gateway, 'viewer')('GET', '/admin/audit');
  expect(log.items[0]).toMatchObject({ by: 'on-call', action: 'halt', subject: 'b', reason: '(hidden)' });
});

test('a reviewer resolves an item into an advisory fixture, and cannot confirm it, halt or promote', async () => {
  const gateway = await startGateway(
    { a: (call) => (call.kind === 'live' ? 'Fine!' : competent(call)) },
    { settings: { auth: { admins } } },
  );
  const id = (await gateway.chat(uniqueRequest(SQL_INJECTION))).headers.get('x-canarygate-queue-id');
  const reviewer = as(gateway, 'reviewer');
  const answer = { severity: 'high', path: 'src/users.js', reason: 'The id is joined into the query.' };
  const { body: item } = await reviewer('POST', `/admin/queue/${id}/resolve`, { answer, fixture: true });
  expect(item).toMatchObject({ status: 'resolved', closedBy: 'triage' });

  const act = { model: 'a', reason: 'Because' };
  expect((await reviewer('POST', `/admin/fixtures/${item.fixture}/confirm`)).status).toBe(403);
  expect((await reviewer('POST', '/admin/halt', act)).body.error.message).toBe(
    'This needs the role operator, and triage has the role reviewer.',
  );
  await gateway.post('/halt', act);
  expect((await reviewer('POST', '/admin/promote', { ...act, force: true })).status).toBe(403);
  expect((await gateway.get('/fixtures')).body.items[0].status).toBe('advisory');
  await eventually(async () => expect((await gateway.state()).models.a.status).toBe('halted'));

  await gateway.reload({ auth: { admins: { ...admins, triage: { ...admins.triage, role: 'viewer' } } } });
  expect((await reviewer('GET', '/admin/queue')).status).toBe(403);
});

test('whatever a field that nobody marked holds, a viewer gets none of it', () => {
  const schema = Type.Object({
    at: Time,
    status: OrNull(OneOf(['open'])),
    text: Type.String(),
    any: Type.Unknown(),
    lists: Type.Record(Type.String(), Type.Array(Type.Object({ count: Type.Integer(), value: Type.Unknown() }))),
  });
  const shown = { at: '2027-01-01T00:00:00.000Z', status: 'open' };
  const present = fc.jsonValue().filter((value) => value !== null);
  const property = fc.property(fc.string(), present, (text, any) => {
    const answer = { ...shown, text, any, undeclared: any, lists: { a: [{ count: 2, value: any }] } };
    expect(withoutText(answer, schema)).toEqual({
      ...shown,
      text: '(hidden)',
      any: '(hidden)',
      lists: { a: [{ count: 2, value: '(hidden)' }] },
    });
  });
  fc.assert(property, { seed: 1 });
});

test('a client key may come in any of three headers, beside a placeholder, and never beside another key', async () => {
  const clients = { one: 'key-one', two: { key: 'key-two' } };
  const gateway = await startGateway({ a: competent }, { settings: { auth: { clients } }, settle: false });
  const status = async (headers: Record<string, string>, path = '/v1/models') =>
    (await gateway.send('GET', path, undefined, headers)).status;
  const taken = [
    bearer('key-one'),
    { 'x-api-key': 'key-one' },
    { 'api-key': 'key-two' },
    { ...bearer('a-placeholder'), 'x-api-key': 'key-one' },
    { ...bearer('key-one'), 'x-api-key': '', 'api-key': 'key-one' },
  ];
  for (const headers of taken) expect(await status(headers)).toBe(200);
  for (const headers of [{}, { 'x-api-key': 'other' }, { 'api-key': TOKENS.operator }])
    expect(await status(headers as any)).toBe(401);
  const two = await gateway.chat(uniqueRequest(), { ...bearer('key-one'), 'x-api-key': 'key-two' });
  expect(two.body.error.message).toContain('two clients, one and two');
  expect(await status({ 'x-api-key': 'key-one' }, '/admin/me')).toBe(401);
});
