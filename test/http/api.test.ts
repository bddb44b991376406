import { Ajv2020 } from 'ajv/dist/2020.js';
import { request as rawRequest } from 'undici';
import { describe, expect, test } from 'vitest';
import { competent, downgrading, offContract } from '../../src/demo/behaviours.ts';
import { ADMIN_TOKEN, startGateway, uniqueRequest } from '../support/gateway.ts';

const bearer = (token: string) => ({ authorization: `Bearer ${token}` });
const keyed = { settings: { auth: { clients: { bot: 'client-key' } } } };

describe('access', () => {
  test('every endpoint that the API marks as needing a token refuses none, a wrong one, and the other role', async () => {
    const gateway = await startGateway({ a: competent }, keyed);
    const { paths } = (await gateway.send('GET', '/openapi.json')).body;
    const operations = Object.entries<any>(paths).flatMap(([path, methods]) =>
      Object.entries<any>(methods).map(([method, { tags }]) => ({ path, method, role: tags?.[0] })),
    );
    const open = operations.filter(({ role }) => role !== 'admin' && role !== 'client').map(({ path }) => path);
    expect(open.filter((path) => !path.startsWith('/console')).sort()).toEqual([
      '/config.schema.json',
      '/healthz',
      '/metrics',
      '/openapi.json',
      '/state',
    ]);

    const guarded = [
      ...operations.filter(({ path }) => !open.includes(path)),
      { path: '/admin/models/a/b/c', method: 'get', role: 'admin' },
    ];
    for (const { path, method, role } of guarded) {
      for (const headers of [{}, bearer('wrong'), bearer(role === 'admin' ? 'client-key' : ADMIN_TOKEN)]) {
        const { status, body } = await gateway.send(
          method.toUpperCase(),
          path.replace(/{\w+}/g, 'review'),
          method === 'post' ? {} : undefined,
          headers,
        );
        expect([path, status, body.error.code]).toEqual([path, 401, 'invalid_api_key']);
      }
    }
    expect((await gateway.chat(uniqueRequest(), { authorization: 'bearer client-key' })).status).toBe(200);
  });

  test('a web page cannot use a keyless gateway, by a form or by pointing its own name at it', async () => {
    const gateway = await startGateway({ a: competent });
    const post = async (headers: Record<string, string>) => {
      const { statusCode, body } = await rawRequest(`${gateway.url}/chat/completions`, {
        method: 'POST',
        headers,
        body: JSON.stringify(uniqueRequest()),
      });
      await body.dump();
      return statusCode;
    };
    const json = { 'content-type': 'application/json' };
    for (const type of ['text/plain', 'text/plain; application/json', 'application/x-www-form-urlencoded'])
      expect(await post({ 'content-type': type })).toBe(415);
    expect(await post({})).toBe(415);
    for (const host of ['rebound.example', 'localhost.rebound.example:80'])
      expect(await post({ ...json, host })).toBe(403);
    expect(gateway.liveCalls()).toEqual([]);
    for (const host of ['localhost:1', '[::1]:1'])
      expect(await post({ 'content-type': 'Application/JSON; charset=utf-8', host })).toBe(200);
    expect(
      (await gateway.send('OPTIONS', '/chat/completions', undefined, { origin: 'https://page.example' })).headers.get(
        'access-control-allow-origin',
      ),
    ).toBeNull();
  });

  test('another address with no client keys refuses to start', async () => {
    await expect(startGateway({ a: competent }, { settings: { listen: { host: '0.0.0.0' } } })).rejects.toThrow(
      /no client keys/,
    );
  });
});

test.each([
  ['POST', '/v1/chat/completions', '{"messages":[', 400, /not valid JSON/],
  ['POST', '/v1/chat/completions', '', 400, /JSON/],
  ['POST', '/v1/chat/completions', undefined, 400, /JSON/],
  ['POST', '/v1/chat/completions', { model: 'review' }, 400, /messages.*required/],
  ['POST', '/v1/chat/completions', { messages: 'hello' }, 400, /messages.*array/],
  ['POST', '/v1/chat/completions', { messages: [{}], stream: 'yes' }, 400, /stream/],
  ['GET', '/v1/embeddings', undefined, 404, /no GET \/v1\/embeddings/],
  ['GET', '/queue/%zz', undefined, 400, /not a valid url/],
  ['POST', '/admin/promote', { model: 'a' }, 400, /reason/],
  ['POST', '/admin/promote', { model: 'a', reason: '  ' }, 400, /Expected a reason/],
  ['POST', '/admin/promote', { model: 'a', reason: 'x', force: 'false' }, 400, /force.*boolean/],
  ['POST', '/admin/promote', '{"model":"a","reason":"x","model":"b"}', 400, /"model" twice/],
  ['POST', '/admin/halt', { model: 'nobody', reason: 'x' }, 404, /The models are: a/],
  ['POST', '/admin/canary', { modle: 'a' }, 400, /modle/],
  ['GET', '/admin/queue?status=done', undefined, 400, /one of open, resolved, dismissed/],
  ['GET', '/admin/queue?limit=9999', undefined, 400, /limit.*500/],
])("%s %s with %j is a %i in OpenAI's shape that names the cause", async (method, path, body, status, cause) => {
  const gateway = await startGateway({ a: competent }, { settle: false });
  const response = await gateway.send(method, path, body, bearer(ADMIN_TOKEN));
  expect(response.status).toBe(status);
  expect(response.body.error).toEqual({
    message: expect.stringMatching(cause),
    type: 'invalid_request_error',
    param: expect.toBeOneOf([null, expect.any(String)]),
    code: expect.any(String),
  });
  expect(response.headers.get('x-request-id')).toMatch(/^req_/);
});

test('real answers fit the schemas in /openapi.json', async () => {
  const gateway = await startGateway({ a: competent, b: downgrading });
  await gateway.chat();
  gateway.provider.set('a', offContract);
  const id = (await gateway.chat()).body.error.queue_id;
  const answer = { severity: 'low', path: 'a.js', reason: 'Nothing is wrong here.' };
  const answers: [string, string, Promise<{ body: unknown }> | { body: unknown }][] = [
    ['get', '/admin/queue', await gateway.get('/queue')],
    ['post', '/admin/queue/{id}/resolve', await gateway.post(`/queue/${id}/resolve`, { answer, fixture: true })],
    ['post', '/admin/canary', await gateway.post('/canary')],
    ['post', '/admin/halt', await gateway.post('/halt', { model: 'a', reason: 'test' })],
    ['get', '/queue/{id}', gateway.send('GET', `/queue/${id}`)],
    ['get', '/state', gateway.send('GET', '/state')],
    ['get', '/admin/models/{name}', gateway.get('/models/b')],
    ['get', '/admin/models/{name}/recall', gateway.get('/models/a/recall')],
    ['get', '/admin/audit', gateway.get('/audit')],
    ['get', '/admin/fixtures', gateway.get('/fixtures')],
  ];
  const { paths } = (await gateway.send('GET', '/openapi.json')).body;
  const ajv = new Ajv2020({ strict: false });
  for (const [method, path, response] of answers) {
    ajv.validate(paths[path][method].responses[200].content['application/json'].schema, (await response).body);
    expect([path, ajv.errors]).toEqual([path, null]);
  }
});

test("the configuration's JSON Schema takes a good file and refuses a misspelt key", async () => {
  const gateway = await startGateway({ a: competent }, { settle: false });
  const validate = new Ajv2020({ strict: false }).compile((await gateway.send('GET', '/config.schema.json')).body);
  const good = {
    providers: { p: { baseUrl: 'http://127.0.0.1:1' } },
    models: { a: { provider: 'p' } },
    routes: { review: { models: ['a'] } },
  };
  expect([validate(good), validate({ ...good, timeout: {} })]).toEqual([true, false]);
});
