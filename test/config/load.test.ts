import { join } from 'node:path';
import { Ajv } from 'ajv';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { checkExposure, isLoopback } from '../../src/config/access.ts';
import { loadConfig } from '../../src/config/load.ts';
import { ConfigFile } from '../../src/config/schema.ts';
import { STARTERS, starterConfig } from '../../src/config/starter.ts';
import { PRESET_NAMES, preset } from '../../src/contract/presets/index.ts';
import { BASE, BASE_YAML, folderOf, fromObject, fromYaml, mistakesOf } from './folder.ts';

const ENV = { CANARY_BASE_URL: 'http://127.0.0.1:9/v1/', CANARY_MODELS: 'a, vendor/b:free,' };
const fromEnv = (env: object) => loadConfig({ env: { ...ENV, ...env }, cwd: folderOf() });

describe('the environment alone', () => {
  test('makes one review route with the shipped fixtures and every default', async () => {
    const cwd = folderOf();
    const config = await loadConfig({ env: { ...ENV, PORT: '', REDIS_URL: ' ', CANARY_API_KEY: '' }, cwd });
    expect(config).toMatchObject({
      file: undefined,
      listen: { host: '127.0.0.1', port: 8080 },
      store: { kind: 'embedded', dir: join(cwd, '.canarygate') },
      stateDir: join(cwd, '.canarygate'),
      timeouts: {
        attempt: 300e3,
        total: 3600e3,
        firstToken: 300e3,
        stall: 180e3,
        outage: 75e3,
        firstRun: 30e3,
        store: 3e3,
        client: 60e3,
      },
      canary: {
        schedule: '17 6 * * *',
        timezone: 'UTC',
        retryAfter: 5e3,
        minGap: 300e3,
        confirmAfter: 3600e3,
        extraRunsPerDay: 8,
        probes: 'always',
      },
      limits: { requestBytes: 2 ** 24, replyBytes: 2 ** 23, bytesInFlight: 2 ** 28, queueBytes: 2 ** 30, nesting: 64 },
      log: { level: 'info' },
    });
    const route = config.routes.get('review')!;
    expect(route.models.map((model) => model.id)).toEqual(['a', 'vendor/b:free']);
    expect(route.models[0]!.provider).toMatchObject({
      name: 'default',
      baseUrl: 'http://127.0.0.1:9/v1',
      apiKey: undefined,
    });
    expect(route.contract?.name).toBe('review');
    expect(route.fixtures).toHaveLength(15);
    expect(route.notice).toBeUndefined();
  });

  test('takes the optional variables, and reads nothing into their values', async () => {
    const env = {
      CANARY_API_KEY: 'k${X}\r',
      GATEWAY_API_KEY: '123',
      ADMIN_TOKEN: 'true',
      PORT: '0',
      LOG_LEVEL: 'WARN',
    };
    const config = await fromEnv({ ...env, HOST: '[::]', REDIS_URL: 'redis://cache' });
    expect(config.models.get('a')?.provider.apiKey).toBe('k${X}');
    expect(config.auth).toEqual({
      clients: { client: { key: '123' } },
      admins: { admin: { token: 'true', role: 'operator' } },
    });
    expect(config).toMatchObject({ listen: { host: '::', port: 0 }, log: { level: 'warn' }, store: { kind: 'redis' } });
  });

  test.each([
    [{ CANARY_BASE_URL: '', CANARY_MODELS: '' }, /no configuration. Set CANARY_BASE_URL .* CANARY_MODELS/],
    [{ CANARY_MODELS: undefined }, /^CANARY_MODELS is not set/],
    [{ CANARY_MODELS: ',' }, /^CANARY_MODELS: expected/],
    [{ CANARY_MODELS: 'a,a' }, /^CANARY_MODELS: "a" is in this route twice/],
    [{ CANARY_MODELS: 'a b' }, /^CANARY_MODELS: .*no spaces/],
    [{ CANARY_BASE_URL: 'localhost:9' }, /^CANARY_BASE_URL: .*http:\/\//],
    [{ PORT: 'eighty' }, /^PORT: expected a whole number from 0 to 65535/],
    [{ HOST: 'localhost:80' }, /^HOST: .*no scheme or port/],
    [{ REDIS_URL: 'http://cache' }, /^REDIS_URL: expected redis:/],
    [{ ADMIN_TOKEN: 'same', GATEWAY_API_KEY: 'same' }, /^ADMIN_TOKEN: .*could promote/],
    [{ https_proxy: 'http://[' }, /^https_proxy: /],
  ])('names the variable at fault in %j', async (env, message) => {
    expect(await mistakesOf(fromEnv(env))).toEqual([expect.stringMatching(message)]);
  });

  test('prefers proxy variables in lower case', async () => {
    const { proxy } = await fromEnv({ https_proxy: 'low:1', HTTPS_PROXY: 'http://up:1', NO_PROXY: 'a,b' });
    expect(proxy).toEqual({ https: 'http://low:1', none: 'a,b' });
  });
});

describe('a file', () => {
  test('is found by either ending, and a given one has its paths relative to itself', async () => {
    const cwd = folderOf({ 'canarygate.yml': BASE_YAML, 'etc/x.yaml': `${BASE_YAML}store: { dir: data }` });
    expect((await loadConfig({ env: ENV, cwd })).file).toBe(join(cwd, 'canarygate.yml'));
    expect((await loadConfig({ file: 'etc/x.yaml', env: {}, cwd })).stateDir).toBe(join(cwd, 'etc/data'));
  });

  test('that is missing, empty or one of two never gives way to the environment', async () => {
    expect(await mistakesOf(loadConfig({ file: 'x.yaml', env: ENV, cwd: folderOf() }))).toEqual([
      'cannot read x.yaml: there is no such file',
    ]);
    expect((await mistakesOf(fromYaml('# nothing', ENV)))[0]).toMatch(/^canarygate.yaml:1: expected a map/);
    expect((await mistakesOf(fromYaml(BASE_YAML, ENV, { 'canarygate.yml': BASE_YAML })))[0]).toMatch(/^Both/);
  });

  test('keeps what it says, and the general variables fill in the rest', async () => {
    const env = { HOST: '0.0.0.0', PORT: '1', REDIS_URL: 'redis://cache', GATEWAY_API_KEY: 'c', ADMIN_TOKEN: 'd' };
    const config = await fromObject(
      { listen: { port: 2 }, store: { prefix: 'x' }, auth: { clients: { bot: 'b' } } },
      env,
    );
    expect(config).toMatchObject({ listen: { host: '0.0.0.0', port: 2 }, store: { kind: 'redis', prefix: 'x' } });
    expect(config.auth).toEqual({
      clients: { bot: { key: 'b' } },
      admins: { admin: { token: 'd', role: 'operator' } },
    });
    expect((await fromObject({ store: { dir: 'x' } }, env)).store.kind).toBe('embedded');
  });

  test('has variables filled in values only, after parsing', async () => {
    const yaml = `${BASE_YAML}    match: "\${A} $\${A} \${B:-b}"\n    default: \${YES}\nlisten:\n  port: \${P} # \${UNSET}\n`;
    const config = await fromYaml(yaml, { A: '"\nx: $&', P: '81', YES: 'True' });
    expect(config.routes.get('review')).toMatchObject({ match: '"\nx: $& ${A} b', default: true });
    expect(config.listen.port).toBe(81);
  });

  test('may share one anchor among hundreds of models', async () => {
    const models = Array.from({ length: 300 }, (_, n) => `  m${n}: { <<: *base, id: x${n} }\n`).join('');
    const yaml = `x-base: &base { provider: p, params: { seed: 1 } }\n${BASE_YAML.replace('models:\n', `models:\n${models}`)}`;
    expect((await fromYaml(yaml)).models.get('m299')).toMatchObject({ id: 'x299', params: { seed: 1 } });
  });

  test("moves a base URL's query to the provider's, and lowers header names", async () => {
    const p = {
      baseUrl: 'https://Example.test/v1//?api-version=1&a=1',
      query: { a: '2' },
      headers: { 'Api-Key': 'k' },
    };
    expect((await fromObject({ providers: { p } })).models.get('a')?.provider).toMatchObject({
      baseUrl: 'https://example.test/v1',
      query: { 'api-version': '1', a: '2' },
      headers: { 'api-key': 'k' },
    });
  });

  test('reads units, and words in any letter case', async () => {
    const config = await fromObject({
      timeouts: { total: '1.5m', firstRun: '0s' },
      limits: { requestBytes: '1.5 kb', replyBytes: 100 },
      routes: { r: { models: ['a'], job: 'Extraction', contract: 'None' } },
      alerts: [{ type: 'PagerDuty', routingKey: 'k' }],
    });
    expect(config).toMatchObject({
      timeouts: { total: 90e3, firstRun: 0 },
      limits: { requestBytes: 1536, replyBytes: 100 },
    });
    expect(config.routes.get('r')).toMatchObject({ job: 'extraction', contract: undefined, fixtures: [] });
    expect(config.alerts).toEqual([
      { type: 'pagerduty', routingKey: 'k', url: 'https://events.pagerduty.com/v2/enqueue' },
    ]);
  });

  test.each([
    [
      { redis: 'rediss://u:p%40ss@[::1]:7000/2' },
      { topology: { kind: 'standalone', host: '::1', port: 7000 }, db: 2, username: 'u', password: 'p@ss', tls: {} },
    ],
    [
      { sentinel: { name: 'main', nodes: ['s1'], password: 's' }, password: 'p', db: 1 },
      {
        topology: { kind: 'sentinel', name: 'main', sentinels: [{ host: 's1', port: 26379 }], sentinelPassword: 's' },
        password: 'p',
        db: 1,
      },
    ],
    [
      { cluster: ['n1:7000'], tls: true },
      { topology: { kind: 'cluster', nodes: [{ host: 'n1', port: 7000 }] }, db: 0, tls: {} },
    ],
  ])('reads the store %j', async (store, expected) => {
    expect((await fromObject({ store })).store).toEqual({ kind: 'redis', prefix: 'canarygate', ...expected });
  });

  test('has its TLS files read', async () => {
    const ca = `${(await import('node:tls')).rootCertificates[0]}\n`;
    const config = await fromObject({ store: { redis: 'redis://cache', tls: { ca: 'ca.pem' } } }, {}, { 'ca.pem': ca });
    expect(config.store).toMatchObject({ tls: { ca } });
  });
});

describe('the starter file and the schema for editors', () => {
  const validate = new Ajv({ strictTypes: false }).compile(JSON.parse(JSON.stringify(ConfigFile)));

  test.each(PRESET_NAMES)('the starter for %s loads with its fixtures, notice and prose route', async (name) => {
    const route = (await fromYaml(starterConfig(name), ENV)).routes.get('review')!;
    const { contract, noticeByDefault, isProse } = preset(name)!;
    expect(route.contract).toBe(contract);
    expect(route.fixtures.filter((fixture) => contract.levels.includes(fixture.floor!))).toHaveLength(15);
    expect(route.notice !== undefined).toBe(noticeByDefault);
    expect(route.prose?.route.name).toBe(isProse && 'review.prose');
    expect(route.prose?.route.contract).toBeUndefined();
    expect(validate(parse(starterConfig(name)))).toBe(true);
  });

  test.each(STARTERS)('the starter for %s loads with every setting in it switched on', async (name) => {
    const text = starterConfig(name).replace(/^( *)# ( *(?:[a-z]+: |[a-z]+:$|- ))/gm, '$1$2');
    const env = {
      ...ENV,
      GATEWAY_API_KEY: 'key',
      ADMIN_TOKEN: 'token',
      REDIS_URL: 'redis://127.0.0.1:9',
      SLACK_WEBHOOK: 'http://127.0.0.1:9/',
    };
    const cwd = folderOf({
      'canarygate.yaml': text,
      'fixtures.json': '[{"id": "own", "path": "a.js", "diff": "+ a", "floor": "FLOOR"}]'.replace(
        'FLOOR',
        preset(name)?.contract.levels[0] ?? '',
      ),
    });
    expect((await loadConfig({ env, cwd })).routes.get('review')!.mode).toBe('observe');
  });

  test('an unknown preset is refused with the near one', () => {
    expect(() => starterConfig('reveiw')).toThrow('did you mean "review"?');
  });

  test('an editor accepts a variable for a number, and flags an unknown key', () => {
    expect(validate({ ...BASE, listen: { port: '${PORT}' }, 'x-shared': 1 })).toBe(true);
    expect(validate({ ...BASE, listen: { prot: 1 } })).toBe(false);
  });
});

describe('exposure', () => {
  test('only loopback addresses and localhost count as loopback', () => {
    const yes = ['127.0.0.1', '127.9.9.9', 'LOCALHOST', '::1', '[::1]', '0:0:0:0:0:0:0:1', '::ffff:127.0.0.1'];
    const no = ['0.0.0.0', '::', '', '10.0.0.1', '127.0.0.1.example.test', 'localhost.example.test', '128.0.0.1'];
    expect([...yes, ...no].filter(isLoopback)).toEqual(yes);
  });

  test('any other address needs a client key', async () => {
    const open = await fromEnv({ HOST: '0.0.0.0', ADMIN_TOKEN: 'a' });
    expect(() => checkExposure(open)).toThrow(/0\.0\.0\.0.*GATEWAY_API_KEY/);
    for (const config of [await fromEnv({}), await fromEnv({ HOST: '0.0.0.0', GATEWAY_API_KEY: 'k' })]) {
      expect(() => checkExposure(config)).not.toThrow();
    }
  });
});

test('a variable in params is a number or a flag where the field takes one, and text elsewhere', async () => {
  const params = {
    temperature: '${T}',
    user: '${N}',
    metadata: { max_tokens: '${N}' },
    responses: { max_output_tokens: '${N}', store: '${OFF}' },
  };
  const text = JSON.stringify({
    providers: BASE.providers,
    models: { a: { provider: Object.keys(BASE.providers)[0], params } },
    routes: { review: { models: ['a'], prompt: { params: { presence_penalty: '-${T}' } } } },
  });
  const { models, routes } = await fromYaml(text, { T: '0.2', N: '400', OFF: 'false' });
  expect(models.get('a')!.params).toEqual({
    temperature: 0.2,
    user: '400',
    metadata: { max_tokens: '400' },
    responses: { max_output_tokens: 400, store: false },
  });
  expect(routes.get('review')!.prompt!.params).toMatchObject({ presence_penalty: -0.2 });
});

test.each([
  ['agent: true', 'routes.r.agent: unknown key; it belongs under contract'],
  [
    'contract: { schema: s.json }',
    's.json:3: properties.a.type: in the schema, /properties/a/type must be one of array, boolean,',
  ],
  [
    'contract: { schema: s.json, label: a }',
    'routes.r.contract.label: expected a JSON pointer, which starts with /, got "a"',
  ],
])('a route with %s is told where the mistake is, and what to write', async (line, message) => {
  const cwd = folderOf({
    'canarygate.yaml': `providers: { p: { baseUrl: "http://127.0.0.1:9/v1" } }\nmodels: { a: { provider: p } }\nroutes: { r: { models: [a], ${line} } }`,
    's.json': '{\n  "properties": {\n    "a": { "type": "str" }\n  }\n}',
  });
  await expect(loadConfig({ env: {}, cwd })).rejects.toThrow(message);
});
