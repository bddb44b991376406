import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ConfigError } from '../../src/config/error.ts';
import { configOf } from '../../src/config/load.ts';
import { literal } from '../../src/config/variables.ts';
import { BASE, BASE_YAML, folderOf, fromObject, fromYaml, mistakesOf, withRoute } from './folder.ts';

const provider = (p: object) => ({ providers: { p: { ...BASE.providers.p, ...p } } });
const model = (a: object) => ({ models: { ...BASE.models, a: { provider: 'p', ...a } } });
const twoRoutes = (shared: object) => ({
  routes: { x: { models: ['a'], ...shared }, y: { models: ['b'], ...shared } },
});

test('all mistakes come at once, each with its file, line, key and what was expected', async () => {
  const yaml = `${BASE_YAML}    fallbak: [a]
    fallback:
      - c
listen: { port: 99999 }
timeouts:
  total: 300
auth:
  clients:
    bot: \${BOT_KEY}
`;
  expect((await mistakesOf(fromYaml(yaml))).sort()).toEqual([
    'canarygate.yaml:10: routes.review.fallback[0]: "c" is not under models; expected one of a',
    'canarygate.yaml:11: listen.port: expected a whole number from 0 to 65535, got 99999',
    'canarygate.yaml:13: timeouts.total: expected a duration with a unit (ms, s, m, h or d), such as 30s, got 300',
    'canarygate.yaml:16: auth.clients.bot: the environment variable BOT_KEY is not set, or is empty',
    'canarygate.yaml:8: routes.review.fallbak: unknown key; did you mean "fallback"?',
  ]);
});

test.each([
  [{ providers: { p: { base_url: 'x' } } }, 'providers.p.base_url: unknown key; did you mean "baseUrl"?'],
  [{ providers: { p: {} } }, 'providers.p.baseUrl: missing'],
  [provider({ baseUrl: 'http://h/v1/chat/completions/' }), 'remove /chat/completions'],
  [provider({ baseUrl: 'http://u:p@h/v1' }), 'no user or password'],
  [provider({ apiKey: 'Bearer k' }), 'without "Bearer"'],
  [provider({ apiKey: '${A-B}' }), 'expected ${NAME}'],
  [provider({ apiKey: 'k', headers: { Authorization: 'x' } }), 'give only one'],
  [provider({ headers: { 'a b': 'x' } }), 'a header name'],
  [provider({ headers: { a: 'x\r\nb: y' } }), 'one line'],
  [provider({ headers: { a: 'x', A: 'y' } }), 'twice'],
  [provider({ headers: { 'Content-Length': '1' } }), 'sets this header itself'],
  [model({ id: 3.1 }), 'put it in quotes'],
  [model({ provider: 'constructor' }), '"constructor" is not under providers'],
  ...['model', 'messages', 'stream', 'n', 'Model', 'MESSAGES'].map((field) => [
    model({ params: { [field]: null } }),
    'params cannot set',
  ]),
  ...['models', 'Route', 'fallbacks', 'context_window_fallbacks', 'content_policy_fallbacks'].map((field) => [
    model({ params: { [field]: ['x'] } }),
    'unproven model',
  ]),
  [model({ params: { seed: 2 ** 63 } }), 'too large'],
  [model({ skipFixtures: ['rename-onli'] }), 'did you mean "rename-only"?'],
  [
    {
      ...model({ skipFixtures: ['f'] }),
      ...withRoute({ fixtures: [{ id: 'f', path: 'p', diff: 'd', floor: 'low' }] }),
    },
    'waives every',
  ],
  [{ models: { ...BASE.models, ['__proto__']: { provider: 'p' } } }, 'reserved'],
  [{ models: { ...BASE.models, 'mod\u200bel': { provider: 'p' } } }, 'mod\\u{200b}el: expected a name'],
  [{ routes: { 'a/b': { models: ['a'] } } }, 'expected a name'],
  [{ routes: { 'a.prose': { models: ['a'] } } }, '.prose'],
  [withRoute({ models: [] }), 'at least 1'],
  [withRoute({ fallback: ['a'] }), 'in this route twice'],
  [withRoute({ job: 'extract' }), 'expected rewrite, extraction or chat, got "extract"'],
  [withRoute({ contract: 'reveiw' }), 'did you mean "review"?'],
  ...Object.entries({ notice: true, secondOpinion: true, fixtures: 'f.json', prompt: { user: 'x' } }).map(
    ([key, value]) => [withRoute({ contract: 'none', [key]: value }), `${key}: this means nothing`],
  ),
  [twoRoutes({ default: true }), '"x" is the default too'],
  [twoRoutes({ aliases: ['gpt'], match: 'm' }), 'fits both this route and "x"'],
  [{ canary: { schedule: '61 * * * *' } }, 'minute: 61'],
  [{ canary: { schedule: '0 0 31 2 *' } }, 'does not come round'],
  [{ canary: { timezone: 'Mars/Olympus' } }, 'IANA'],
  [{ timeouts: { total: '25d' } }, 'at most 24d'],
  [{ timeouts: { attempt: '0s' } }, 'at least 1ms'],
  [{ limits: { requestBytes: '2GB' } }, 'a size from 1'],
  [{ limits: { queueBytes: '2 gigs' } }, 'a size such as'],
  [{ auth: { clients: { x: 't', y: 't' } } }, 'same token as the client "x"'],
  [{ auth: { clients: { x: '' } } }, 'got empty text'],
  [{ alerts: [{ type: 'slak', url: 'x' }] }, 'did you mean "slack"?'],
  [{ alerts: [{ type: 'webhook', url: 'http://h' }] }, 'alerts[0].secret: missing'],
  [{ alerts: [{ type: 'webhook', url: 'http://h', secret: 'whsec_!!' }] }, 'alerts[0].secret: expected'],
  [{ store: { dir: 'x', redis: 'redis://h' } }, 'only one of'],
  [{ store: { prefix: 'x' } }, 'this is for Redis'],
  [{ store: { redis: 'redis://h', prefix: '{x}' } }, 'store.prefix'],
  [{ store: { redis: 'rediss://h', tls: false } }, 'rediss://'],
  [{ store: { cluster: ['h'], db: 1 } }, 'only database 0'],
  [{ store: { cluster: ['redis://h'] } }, 'expected host:port'],
] as [object, string][])('%j is one mistake: %s', async (changes, message) => {
  expect(await mistakesOf(fromObject(changes))).toEqual([expect.stringContaining(message)]);
});

test.each([
  ['routes: {}', 'canarygate.yaml:8: this key is given twice'],
  ['store: { redis: ${REDIS_URL} }', 'in quotes'],
  ['log:\n\tlevel: info', 'canarygate.yaml:9: not valid YAML or JSON: indent with spaces, not tabs'],
  ['log:\n  level:\u00a0info', 'canarygate.yaml:9: not valid YAML or JSON: a no-break space'],
  ['log:\n\u00a0\u00a0level: info', 'canarygate.yaml:9: not valid YAML or JSON: a no-break space'],
  ['```', 'Markdown fence'],
  ['// note\nlog: {}', 'a comment starts with #'],
  ['---\nlog: {}', 'one YAML document'],
  ['x-a: &a [*a, *a]', 'anchor or alias'],
  ['timeouts: { total: .inf }', 'a duration'],
  [
    `x-0: &a0 [1]\n${Array.from({ length: 30 }, (_, n) => `x-${n + 1}: &a${n + 1} [*a${n}, *a${n}]`).join('\n')}`,
    'anchor or alias',
  ],
  [`log: ${'['.repeat(200)}${']'.repeat(200)}`, 'nested more than'],
])('the YAML %j is refused with its cause', async (yaml, message) => {
  expect(await mistakesOf(fromYaml(BASE_YAML + yaml))).toEqual([expect.stringContaining(message)]);
});

test.each([
  'auth: { clients: { bot:hunter2 } }',
  'auth: { clients: { hunter2 } }',
  'auth: { clients: hunter2 }',
  'auth: { clients: [hunter2] }',
  'auth: { clients: { a: hunter2 }, admins: { b: hunter2 } }',
  'auth: { clients: { a: *hunter2 } }',
  'auth: { clients: { a: !hunter2 } }',
  'auth: { clients: { a: "x"hunter2 } }',
  'auth:\n  clients:\n    a: |hunter2',
  'auth:\n  clients:\n    a: "hunter2',
  'store: { redis: "redis://:hunter2#@h" }',
  'store: { redis: "redis://:hunter2%@h" }',
  'store: { redis: "redis://h", tls: { key: hunter2 } }',
  'alerts: [{ type: slack, url: hunter2 }]',
  'alerts: [hunter2]',
  'listen: { port: "${KEY}" }',
  'canary: { timezone: "${KEY}" }',
])('the mistake in %j does not print the secret', async (yaml) => {
  expect((await mistakesOf(fromYaml(BASE_YAML + yaml, { KEY: 'hunter2' }))).join()).not.toContain('hunter2');
});

test('any text survives being escaped and filled', async () => {
  const cwd = folderOf();
  const text = fc.string({ unit: fc.constantFrom('$', '{', '}', 'A', ':-', '${A}'), minLength: 1 });
  await fc.assert(
    fc.asyncProperty(text, async (match) => {
      const config = await configOf({ ...BASE, ...withRoute({ match: literal(match) }) }, { env: { A: 'x' }, cwd });
      expect(config.routes.get('review')?.match).toBe(match);
    }),
    { seed: 1, numRuns: 100 },
  );
});

test('any value at any key gives a configuration or a ConfigError, and nothing else', async () => {
  const cwd = folderOf();
  const full = {
    ...BASE,
    listen: { host: 'localhost', port: 1 },
    store: { sentinel: { name: 'm', nodes: ['h'] }, tls: true },
    auth: { clients: { a: 'b' } },
    canary: { schedule: '@daily', timezone: 'UTC', minGap: '1s' },
    limits: { replyBytes: 1 },
    alerts: [{ type: 'slack', url: 'http://h' }],
    ...withRoute({
      contract: { schema: { enum: ['low', 'high'] }, format: 'text', severity: { at: '', levels: ['low', 'high'] } },
      prompt: { user: '{{input}}' },
      fixtures: [{ id: 'f', input: 'i', floor: 'low', expect: { '': 'low' } }],
      notice: 'high',
    }),
  };
  const paths = (value: any): string[][] =>
    typeof value === 'object'
      ? Object.keys(value).flatMap((key) => [[key], ...paths(value[key]).map((rest) => [key, ...rest])])
      : [];
  await configOf(full, { env: {}, cwd });
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...paths(full)), fc.jsonValue({ maxDepth: 2 }), async (path, value) => {
      const changed = structuredClone(full);
      path.slice(0, -1).reduce((inner: any, key) => inner[key], changed)[path.at(-1)!] = value;
      await configOf(changed, { env: {}, cwd }).catch((error) => expect(error).toBeInstanceOf(ConfigError));
    }),
    { seed: 1, numRuns: 500 },
  );
});
