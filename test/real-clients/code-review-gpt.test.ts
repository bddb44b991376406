import { execFile } from 'node:child_process';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { beforeAll, expect, test } from 'vitest';
import { BOT_KEY, startRecipe } from '../clients/recipes.ts';
import { competentAs } from '../support/bot-models.ts';
import type { TestRedis } from '../support/redis.ts';
import { fromNpm } from './install.ts';
import { repositoryWithChange } from './run.ts';

const run = promisify(execFile);
const install = () => fromNpm('code-review-gpt@0.6.0');
const CLEAN = 'No issues found';

beforeAll(() => void install());

/** The bot, a gateway set up as its recipe says, and a repository in which a SQL injection is staged. */
async function stage(options: Parameters<typeof startRecipe>[2] = {}) {
  const gateway = await startRecipe('code-review-gpt', competentAs('code-review-gpt'), options);
  const cwd = repositoryWithChange();
  const env = { PATH: process.env.PATH, HOME: cwd };

  /** The bot's report, which it prints only with `--debug`. */
  const report = async (key = BOT_KEY) => {
    const bot = join(install(), '../code-review-gpt/dist/index.js');
    const settings = {
      OPENAI_BASE_URL: `${gateway.url}/routes/review/v1`,
      OPENAI_API_KEY: key,
      LANGCHAIN_TRACING_V2: 'false',
    };
    const args = ['--require', resolve('test/real-clients/only-gateway.cjs'), bot, 'review', '--debug'];
    const { stdout } = await run(process.execPath, args, { cwd, env: { ...env, ...settings }, timeout: 50_000 });
    return stdout.split('Markdown report:')[1]!;
  };
  return { ...gateway, report, items: async () => (await gateway.get('/queue')).body.items };
}

const finding = (reasoning: string, more = {}) =>
  JSON.stringify({
    fileName: 'users.js',
    riskScore: 5,
    review: [{ targetCodeBlock: 'db.query(…)', suggestedChanges: '', reasoning }],
    confidence: 5,
    ...more,
  });

const WITH_CODE = 'This body reads every row:\n```json\n{ "id": "1 OR 1=1" }\n```';

test.each([
  ['a valid reply', finding('The id is joined in.'), 'The id is joined in.'],
  ['a fenced reply', `\`\`\`json\n${finding('The id is joined in.')}\n\`\`\``, 'The id is joined in.'],
  ['a reply that quotes a code block, as its prompt asks', finding(WITH_CODE), WITH_CODE],
])('it shows the finding of %s', async (_name, reply, shown) => {
  const bot = await stage();
  bot.answer(() => reply);
  const report = await bot.report();
  expect(report).toContain('Risk Level 5 - users.js');
  expect(report).toContain(shown);
  expect(await bot.items()).toEqual([]);
});

test.each([
  ['a word for a score', finding('Injection.', { riskScore: 'high' })],
  ['a risk of 0', finding('Injection.', { riskScore: 0 })],
  ['a confidence from 0 to 1', finding('Injection.', { confidence: 0.9 })],
  ['prose', 'This change looks risky.'],
])('it shows NOT REVIEWED for a reply with %s', async (_name, reply) => {
  const bot = await stage();
  bot.answer(() => reply);
  const report = await bot.report();
  const items = await bot.items();
  expect(items).toMatchObject([{ reason: 'violation', count: 1 }]);
  expect(report).toMatch(new RegExp(`Risk Level 5 - .*users.js.*NOT REVIEWED.*${items[0].id}`, 's'));
  expect(report).not.toContain(CLEAN);
  expect(bot.liveCalls()).toHaveLength(1);
});

test("run again, it gets the same hold until a person answers, and then shows that person's answer", async () => {
  const bot = await stage();
  bot.answer(() => finding('Injection.', { riskScore: 'high' }));
  await bot.report();
  bot.answer(competentAs('code-review-gpt'));
  expect(await bot.report()).toContain('NOT REVIEWED');
  const items = await bot.items();
  expect(items).toMatchObject([{ count: 2 }]);

  const answer = JSON.parse(finding(WITH_CODE, { riskScore: 4 }));
  expect((await bot.post(`/queue/${items[0].id}/resolve`, { answer })).status).toBe(200);
  const report = await bot.report();
  expect(report).toContain('Risk Level 4 - users.js');
  expect(report).toContain(WITH_CODE);
  expect(bot.liveCalls()).toHaveLength(1);
});

test('it shows NOT REVIEWED when every model is halted', async () => {
  const bot = await stage();
  for (const model of bot.models) await bot.post('/halt', { model, reason: 'A test.' });
  expect(await bot.report()).toContain('NOT REVIEWED');
  expect(await bot.items()).toMatchObject([{ reason: 'no_eligible_model', count: 1 }]);
  expect(bot.liveCalls()).toEqual([]);
});

test('it shows NOT REVIEWED when the store is down, and no word of a queue item', async () => {
  const bot = await stage({ store: 'redis', settings: { timeouts: { store: '1s' } } });
  await (bot.store as TestRedis).kill();
  const report = await bot.report();
  expect(report).toMatch(/NOT REVIEWED.*store_unavailable/);
  expect(report).not.toMatch(/is holding|queue item/);
  expect(bot.liveCalls()).toEqual([]);
});

test('it shows NOT REVIEWED for a diff past the size limit', async () => {
  const bot = await stage({ settings: { limits: { requestBytes: '2KB' } } });
  expect(await bot.report()).toContain('NOT REVIEWED');
});

test('the two limits in its recipe are real: it hides a finding under its confidence cut, and a wrong key', async () => {
  const bot = await stage();
  bot.answer(() => finding('Injection.', { confidence: 3 }));
  expect(await bot.report()).toContain(CLEAN);
  expect(await bot.report('wrong-key')).toContain(CLEAN);
  const asking = (key: string) => bot.send('GET', '/v1/models', undefined, { authorization: `Bearer ${key}` });
  expect([(await asking(BOT_KEY)).status, (await asking('wrong-key')).status]).toEqual([200, 401]);
});
