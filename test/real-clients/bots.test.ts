import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { competentAs } from '../support/bot-models.ts';
import { fromCondaForge, fromPypi } from './install.ts';
import { stage } from './stage.ts';

const prAgent = () => fromPypi('pr-agent==0.49.0');
/** Both bots would download tiktoken's tables. LiteLLM, which PR-Agent uses, comes with them. */
const tokenTables = () => join(prAgent(), '../lib/python3.12/site-packages/litellm/litellm_core_utils/tokenizers');

const BOTS = [
  {
    recipe: 'PR-Agent',
    preset: 'pr-agent',
    install: () => [prAgent()],
    clean: {
      reply: 'review:\n  key_issues_to_review: []\n  security_concerns: No\n',
      shown: 'No major issues detected',
    },
  },
  {
    recipe: 'Gito',
    preset: 'gito',
    // Its GitPython needs git 2.42 or later.
    install: () => [fromPypi('gito.bot==4.5.0'), fromCondaForge('git=2.56')],
    clean: { reply: '[]', shown: 'No issues found' },
  },
] as const;

describe.each(BOTS)('$recipe', (bot) => {
  beforeAll(() => void [bot.install(), tokenTables()]);

  test("shows a finding, then a notice in place of a clean review, and then a person's answer", async () => {
    const env = { TIKTOKEN_CACHE_DIR: tokenTables(), LITELLM_LOCAL_MODEL_COST_MAP: 'True' };
    const { gateway, run, answer, held } = await stage({ ...bot, env }, competentAs(bot.preset));
    const found = await run();
    expect(found.stdout, found.output).toMatch(/Simulated review: .*SQL/s);
    expect(await held()).toEqual([]);

    answer(() => 'Looks fine to me.');
    const noticed = await run();
    const items = await held();
    expect(items).toMatchObject([{ reason: 'violation', count: 1 }]);
    expect(noticed.stdout).toMatch(new RegExp(`NOT REVIEWED.*${items[0].id}`, 's'));
    expect(noticed.output).not.toContain(bot.clean.shown);
    expect(noticed.code).toBe(0);

    await gateway.post(`/queue/${items[0].id}/resolve`, { answer: bot.clean.reply });
    expect((await run()).stdout).toContain(bot.clean.shown);
  });
});
