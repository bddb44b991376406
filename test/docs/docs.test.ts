import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { configOf } from '../../src/config/load.ts';
import { SECRET } from '../alerts/receiver.ts';
import { scratchFolder } from '../support/gateway.ts';

const pages = [
  'README.md',
  'CHANGELOG.md',
  ...readdirSync('docs')
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];
const read = (page: string) => readFileSync(page, 'utf8');
/** The YAML in ci.md is for GitHub and GitLab. */
const configs = pages
  .filter((page) => page !== 'docs/ci.md')
  .flatMap((page) =>
    [...read(page).matchAll(/^```yaml\n(.*?)^```/gms)].map(([, text], index) => [page, index + 1, text!] as const),
  );

const env = {
  ANTHROPIC_API_KEY: 'anthropic-key',
  OPENAI_API_KEY: 'openai-key',
  BOT_KEY: 'bot-key',
  SEARCH_KEY: 'search-key',
  ADMIN_TOKEN: 'admin-token',
  TRIAGE_TOKEN: 'triage-token',
  WALLBOARD_TOKEN: 'wallboard-token',
  OPENROUTER_API_KEY: 'provider-key',
  REDIS_PASSWORD: 'redis-password',
  SLACK_WEBHOOK: 'http://127.0.0.1:1/slack',
  PAGERDUTY_ROUTING_KEY: 'k'.repeat(32),
  WEBHOOK_SECRET: SECRET,
};
const finding = {
  file: { type: 'string' },
  risk: { enum: [1, 2, 3, 4, 5] },
  confidence: { type: 'number' },
  message: { type: 'string' },
};
const FILES = {
  'findings.schema.json': JSON.stringify({
    type: 'object',
    properties: { findings: { type: 'array', items: { type: 'object', properties: finding } } },
  }),
  'review.md': 'Review the diff.',
  'redis-ca.pem': rootCertificates[0]!,
};

/** A block that shows only some keys is put in its place: in a contract, in a route, or at the top. */
function whole({ severity, contract, prompt, notice, ...top }) {
  const own = parse(configs.find(([, , text]) => text.startsWith('contract:'))![2]);
  const route = {
    models: ['a'],
    contract: contract ?? { ...own.contract, ...(severity && { severity }) },
    prompt: prompt ?? own.prompt,
    ...(notice && { notice }),
  };
  return {
    providers: { p: { baseUrl: 'http://127.0.0.1:1/v1' } },
    models: Object.fromEntries(['a', 'model-a', 'model-b', 'model-c'].map((name) => [name, { provider: 'p' }])),
    routes: { review: route },
    ...top,
  };
}

test.each(configs)('%s: configuration %i loads', async (_page, _number, text) => {
  const cwd = scratchFolder();
  for (const [name, content] of Object.entries(FILES)) writeFileSync(join(cwd, name), content);
  expect((await configOf(whole(parse(text)), { env, cwd })).routes.size).toBeGreaterThan(0);
});

test.each(pages)('every link in %s leads to a file, and to a heading if it names one', (page) => {
  const slug = (heading: string) =>
    heading
      .toLowerCase()
      .replace(/[^\w\- ]/g, '')
      .replaceAll(' ', '-');
  const broken = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].filter(([, path, anchor]) => {
    const target = path ? join(dirname(page), path) : page;
    return (
      !existsSync(target) ||
      (anchor && ![...read(target).matchAll(/^#+ (.*)/gm)].some(([, heading]) => slug(heading!) === anchor))
    );
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});
