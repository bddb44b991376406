import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { slow } from '../../src/demo/behaviours.ts';
import { scratchFolder } from '../support/gateway.ts';
import { CLAUDE_CODE, CODE_REVIEW_GPT, CODEX, stageGuard } from './guarded.ts';

const FINDING = /Simulated review: SQL injection/;
const NOTHING_ASKED = { code: 1, answered: 0, held: [], unanswered: [] };

describe.each([CODE_REVIEW_GPT, CODEX, CLAUDE_CODE])('$name under the guard', (bot) => {
  beforeAll(() => void bot.install());

  test('exits 0 on a reviewed diff, and 1 with a wrong key, with nothing asked, and with the gateway down', async () => {
    const { gateway, run, calls } = await stageGuard(bot);
    const reviewed = await run();
    expect(reviewed, reviewed.output).toMatchObject({ code: 0, answered: calls().length });
    expect(reviewed.stdout).toMatch(FINDING);

    const notRun = (cause: RegExp) => ({ code: 1, stdout: '', unanswered: [expect.stringMatching(cause)] });
    expect(await run({ env: { CANARYGATE_KEY: 'wrong' } })).toMatchObject(notRun(/401.*CANARYGATE_KEY/));
    const command = `${bot.command.split(' ')[0]} --version`;
    expect(await run({ command })).toMatchObject({ ...NOTHING_ASKED, botExitCode: 0 });
    await gateway.kill();
    expect(await run()).toMatchObject(notRun(/Cannot reach/));
  });

  describe.each([
    ['an error', false],
    ['a notice', true],
  ])('with a hold as %s', (_name, notice) => {
    test.each([
      ['at once', 0],
      ['after keep-alives', 1000],
    ])('exits 1 and names the item, %s', async (_when, ms) => {
      const timeouts = { keepAlive: ms > 0 ? '200ms' : '0s' };
      const { run, answer, held } = await stageGuard(bot, { route: { notice }, timeouts });
      answer(bot.ending(slow(ms, () => 'Looks fine to me.')));
      const result = await run();
      const items = await held();
      // Claude Code goes on from a notice to its second pass, which is held too.
      expect(items.map(({ reason }) => reason)).toEqual(Array(notice && bot === CLAUDE_CODE ? 2 : 1).fill('violation'));
      const named = items.map(({ id }) => ({ queueId: id }));
      expect(result, result.output).toMatchObject({ code: 1, held: named, unanswered: [] });
      if (notice) expect(result).toMatchObject({ botExitCode: 0, stdout: expect.stringContaining('NOT REVIEWED') });
    });
  });

  test('exits 1 when the gateway dies during the last turn', async () => {
    const { gateway, run, answer } = await stageGuard(bot);
    answer(bot.ending(async (call) => gateway.kill().then(() => bot.sound(call))));
    // Claude Code would otherwise retry for three minutes.
    const result = await run({ env: { CLAUDE_CODE_MAX_RETRIES: '2' } });
    expect(result, result.output).toMatchObject({ code: 1, held: [] });
    expect(result.unanswered).toContainEqual(expect.stringContaining('Cannot reach'));
  });

  test('exits 0 on a route that observes, though enforcing would have held the request', async () => {
    const { gateway, run, answer, held } = await stageGuard(bot, { route: { mode: 'observe' } });
    const unsure = { fileName: 'users.js', riskScore: 0, review: [], confidence: 5 };
    answer(bot.ending(() => JSON.stringify(unsure)));
    const result = await run();
    expect(result, result.output).toMatchObject({ code: 0, passed: true });
    expect(await held()).toEqual([]);
    await expect.poll(async () => (await gateway.get('/routes/review/report')).body.held, { timeout: 20_000 }).toBe(1);
  });
});

test('code-review-gpt exits 1 when it finds nothing staged', async () => {
  const { run } = await stageGuard(CODE_REVIEW_GPT);
  expect(await run({ command: `sh -c 'git reset -q && ${CODE_REVIEW_GPT.command}'` })).toMatchObject(NOTHING_ASKED);
});

test('Codex waits through keep-alives for longer than its idle timeout, since the guard passes on who it is', async () => {
  const { run, answer, calls } = await stageGuard(CODEX, { timeouts: { keepAlive: '300ms' } });
  answer(CODEX.ending(slow(6000, CODEX.sound)));
  const command = 'codex -c model_providers.canarygate.stream_idle_timeout_ms=3000 review --uncommitted';
  const result = await run({ command });
  expect(result, result.output).toMatchObject({ code: 0, answered: 2, stdout: expect.stringMatching(FINDING) });
  expect(calls().map(({ headers }) => headers.originator)).toEqual([expect.any(String), expect.any(String)]);
});

test.each([
  { bot: CODE_REVIEW_GPT, command: () => CODE_REVIEW_GPT.command, valid: CODE_REVIEW_GPT.sound },
  {
    bot: CODEX,
    command: (schema: string) => `codex exec --output-schema ${schema} "Review the staged change."`,
    valid: () => '{"verdict":"unsafe"}',
  },
])(
  "under `contract: request`, $bot.name exits 0 only if the reply fits the bot's schema",
  async ({ bot, command, valid }) => {
    const { run, answer, held } = await stageGuard(bot, { route: { contract: 'request' } });
    const schema = join(scratchFolder(), 'schema.json');
    const properties = { verdict: { enum: ['safe', 'unsafe'] } };
    writeFileSync(schema, JSON.stringify({ type: 'object', properties, required: ['verdict'] }));
    answer(bot.ending(valid));
    const reviewed = await run({ command: command(schema) });
    expect(reviewed.code, reviewed.output).toBe(0);

    answer(bot.ending(() => '{"verdict":"unsure"}'));
    expect(await run({ command: command(schema) })).toMatchObject({
      code: 1,
      held: [{ queueId: (await held())[0].id }],
    });
  },
);
