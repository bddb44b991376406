import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { type Behaviour, competent, reviewing, slow } from '../../src/demo/behaviours.ts';
import { startSimulatedProvider } from '../../src/demo/provider.ts';
import { ADMIN_TOKEN, eventually, scratchFolder, settingsFor, uniqueRequest } from '../support/gateway.ts';
import { runCli, serveProcess } from '../support/process.ts';
import { freePort } from '../support/redis.ts';

async function simulated(models: Record<string, Behaviour>) {
  const provider = await startSimulatedProvider(models);
  onTestFinished(() => provider.close());
  return provider;
}

test('two variables are enough to serve, and the generated admin token is owner-only and never logged', async () => {
  const { baseUrl } = await simulated({ a: competent, b: competent });
  const cwd = scratchFolder();
  const gateway = await serveProcess({ cwd, env: { CANARY_BASE_URL: baseUrl, CANARY_MODELS: 'a,b', PORT: '0' } });
  expect((await gateway.chat()).status).toBe(200);
  const path = join(cwd, '.canarygate/admin-token');
  const token = readFileSync(path, 'utf8').trim();
  expect(statSync(path).mode & 0o777).toBe(0o600);
  expect((await gateway.get('/audit')).status).toBe(401);
  expect((await gateway.send('GET', '/admin/audit', undefined, { authorization: `Bearer ${token}` })).status).toBe(200);
  const { code, stdout, stderr } = await gateway.kill('SIGTERM');
  expect([code, stdout]).toEqual([0, expect.stringContaining('embedded')]);
  expect(stdout + stderr).not.toContain(token);
});

test('no settings, a mistake in the file, an unreachable Redis and a taken port each name their cause', async () => {
  const { baseUrl } = await simulated({ a: competent });
  const failure = async (env: Record<string, string>, cwd = scratchFolder()) => {
    const { code, stderr } = await runCli(['serve'], { cwd, env });
    expect(code).toBe(2);
    return stderr;
  };
  const env = { CANARY_BASE_URL: baseUrl, CANARY_MODELS: 'a' };
  expect(await failure({})).toMatch(/CANARY_BASE_URL.*CANARY_MODELS/s);
  const port = await freePort();
  const unreachable = await failure({ ...env, REDIS_URL: `redis://:hunter2@127.0.0.1:${port}` });
  expect(unreachable).toMatch(new RegExp(`127.0.0.1:${port}.*(refused|ECONNREFUSED)`, 's'));
  expect(unreachable).not.toContain('hunter2');
  expect(await failure({ ...env, PORT: new URL(baseUrl).port })).toMatch(/already in use/);
  const cwd = scratchFolder();
  writeFileSync(
    join(cwd, 'canarygate.yaml'),
    `timeouts:\n  atempt: 5s\n${stringify({ ...settingsFor(baseUrl, ['a']), timeouts: undefined })}`,
  );
  expect(await failure({}, cwd)).toMatch(/canarygate.yaml:2.*atempt.*attempt/s);
});

test('SIGHUP switches the configuration with no dropped request, and a bad file leaves the old one running', async () => {
  const provider = await simulated({ a: slow(15), b: slow(15) });
  const cwd = scratchFolder();
  const write = (models: string[], more = {}) =>
    writeFileSync(join(cwd, 'canarygate.yaml'), stringify(settingsFor(provider.baseUrl, models, more)));
  write(['a']);
  const gateway = await serveProcess({ cwd });
  await gateway.settled();

  let sending = true;
  const seen: string[] = [];
  const load = Array.from({ length: 8 }, async () => {
    while (sending) {
      const { status, headers } = await gateway.chat();
      seen.push(`${status} ${headers.get('x-canarygate-model')}`);
    }
  });
  const reload = async (said: RegExp) => {
    const from = gateway.output.stdout.length;
    gateway.child.kill('SIGHUP');
    await eventually(() => expect(gateway.output.stdout.slice(from)).toMatch(said));
  };
  write(['b'], { routs: {} });
  await reload(/routs.*reload refused/);
  write(['b'], { store: { dir: 'elsewhere' } });
  await reload(/store needs a restart/);
  expect(new Set(seen)).toEqual(new Set(['200 a']));
  write(['b']);
  await reload(/configuration reloaded/);
  await eventually(() => expect(seen).toContain('200 b'));
  sending = false;
  await Promise.all(load);
  expect(new Set(seen)).toEqual(new Set(['200 a', '200 b']));
});

test("no key, token, prompt or reply shows in the log, the metrics, /state, or another client's errors", async () => {
  const provider = await simulated({ a: competent });
  const cwd = scratchFolder();
  const more = {
    log: { level: 'debug' },
    auth: { clients: { one: 'SECRET-one', two: 'SECRET-two' } },
    providers: {
      sim: { apiKey: 'SECRET-provider', headers: { 'x-key': 'SECRET-header' }, query: { key: 'SECRET-query' } },
    },
  };
  writeFileSync(join(cwd, 'canarygate.yaml'), stringify(settingsFor(provider.baseUrl, ['a'], more)));
  const gateway = await serveProcess({ cwd });
  await gateway.settled();

  const echo =
    (status: number): Behaviour =>
    ({ prompt, headers }) => ({
      kind: 'error',
      status,
      message: `${prompt} ${headers.authorization} ${headers['x-key']} SECRET-query`,
    });
  const behaviours: Behaviour[] = [
    reviewing((sound) => ({
      kind: 'text',
      text: JSON.stringify({ ...sound, path: 'SECRET.js', reason: 'A SECRET reason here.' }),
      fingerprint: 'SECRET',
      model: 'SECRET',
    })),
    () => ({ kind: 'raw', status: 200, body: 'SECRET, and not JSON' }),
    () => ({ kind: 'text', text: 'x', finish: 'SECRET' }),
    () => '{"SECRET":"SECRET"}',
    echo(400),
    echo(401),
    echo(500),
  ];
  const shown: string[] = [];
  for (const behaviour of behaviours) {
    provider.set('a', behaviour);
    const own = await gateway.chat(uniqueRequest('file: SECRET.js\n\nSECRET prompt'), {
      authorization: 'Bearer SECRET-one',
    });
    expect(own.text).not.toMatch(/SECRET-(provider|header|query)/);
    await gateway.post('/canary');
    shown.push(JSON.stringify(await gateway.state()));
  }
  await gateway.chat('{"SECRET', { authorization: 'Bearer SECRET-one' });
  provider.set('a', () => ({ kind: 'reset' }));
  for (const token of ['SECRET-two', 'SECRET-wrong'])
    shown.push((await gateway.chat(uniqueRequest(), { authorization: `Bearer ${token}` })).text);
  shown.push((await gateway.send('GET', '/metrics')).text);
  const { stdout, stderr } = await gateway.kill('SIGTERM');
  expect(stdout).toMatch(/"requestId":"req_\w+".*"msg":"held"/);
  expect([...shown, stdout, stderr].join('\n').match(new RegExp(`.{0,80}(SECRET|${ADMIN_TOKEN})`, 'g'))).toBeNull();
});
