import { execFileSync } from 'node:child_process';
import { appendFileSync, cpSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { scratchFolder } from '../support/gateway.ts';
import { claudeCode, codex } from './agents.ts';
import { type Bot, CLAUDE_CODE, CODE_REVIEW_GPT, CODEX, oneTurn, stageGuard } from './guarded.ts';
import { fromPypi } from './install.ts';

const WORDS = 'A person read this change.';
const REVIEW = { severity: 'high', path: 'users.js', reason: WORDS } as const;

/** These are 26 hours apart, so the second's date is always the later one. */
const [TODAY, LATER] = [{ TZ: 'Etc/GMT+12' }, { TZ: 'Etc/GMT-14' }];
const dateIn = ({ TZ: timeZone }: typeof TODAY) => new Date().toLocaleDateString('sv', { timeZone });

const prAgent = () => fromPypi('pr-agent==0.49.0');
const TOKEN_TABLES = '../lib/python3.12/site-packages/litellm/litellm_core_utils/tokenizers';

const PR_AGENT: Bot = {
  name: 'PR-Agent',
  install: () => [prAgent()],
  env: { LITELLM_LOCAL_MODEL_COST_MAP: 'True', CONFIG__MODEL: 'gpt-4o', CONFIG__FALLBACK_MODELS: '[]' },
  // It would download tiktoken's tables. LiteLLM, which it uses, comes with them.
  command: `sh -c 'git diff HEAD | TIKTOKEN_CACHE_DIR="$(dirname "$(command -v pr-agent)")/${TOKEN_TABLES}" pr-agent --stdin review'`,
  ...oneTurn('pr-agent'),
};

const finding = { targetCodeBlock: '', suggestedChanges: '', reasoning: WORDS };
const BOTS = [
  { ...PR_AGENT, dated: true, answer: `review:\n  key_issues_to_review: []\n  security_concerns: ${WORDS}\n` },
  { ...CODE_REVIEW_GPT, answer: { fileName: 'users.js', riskScore: 5, review: [finding], confidence: 5 } },
  { ...CODEX, dated: true, answer: codex.write(REVIEW, undefined as never) },
];

/** The same work, in a folder that no runner's layout would give away. */
function elsewhere(checkout: string) {
  const cwd = join(scratchFolder(), 'builds', 'shop');
  cpSync(checkout, cwd, { recursive: true });
  return cwd;
}

async function answered(bot: Bot & { answer: unknown }) {
  const stage = await stageGuard(bot);
  stage.breakContract();
  const first = await stage.run({ ref: 'pull/7', env: TODAY });
  expect(first, first.output).toMatchObject({ code: 1, unanswered: [] });
  const [{ queueId: id }] = first.held;
  const resolved = await stage.gateway.post(`/queue/${id}/resolve`, { answer: bot.answer });
  expect(resolved.status, resolved.text).toBe(200);
  stage.answer(bot.sound);
  return stage;
}

describe.each(BOTS)('$name', (bot) => {
  beforeAll(() => void bot.install());

  test("shows a person's answer on a later day and from another folder, and not for the next push", async () => {
    const { run, calls, checkout } = await answered(bot);
    const asked = calls().length;
    const again = { cwd: elsewhere(checkout), ref: 'pull/7', env: LATER };
    const second = await run(again);
    expect(second, second.output).toMatchObject({ code: 0, stdout: expect.stringContaining(WORDS) });
    expect(calls()).toHaveLength(asked);

    appendFileSync(join(again.cwd, 'users.js'), 'export const limit = 10;\n');
    execFileSync('git', ['add', 'users.js'], { cwd: again.cwd });
    const pushed = await run(again);
    expect(pushed.stdout, pushed.output).toContain('Simulated review');
    expect(pushed.output).not.toContain(WORDS);
    if ('dated' in bot) {
      expect(JSON.stringify(calls()[0]!.body)).toContain(dateIn(TODAY));
      expect(JSON.stringify(calls().at(-1)!.body)).toContain(dateIn(LATER));
    }
  });
});

test("Codex gets no person's answer under another ref or none, in another folder of the checkout, or with a new file", async () => {
  const { run, checkout } = await answered(BOTS[2]!);
  const inner = join(checkout, 'billing');
  mkdirSync(inner);
  const grown = elsewhere(checkout);
  appendFileSync(join(grown, 'untracked.js'), 'eval(input);\n');
  for (const other of [{ ref: 'pull/8' }, {}, { ref: 'pull/7', cwd: inner }, { ref: 'pull/7', cwd: grown }]) {
    const result = await run(other);
    expect(result.stdout, JSON.stringify(other) + result.output).toContain('Simulated review');
  }
  expect((await run({ ref: 'pull/7' })).stdout).toContain(WORDS);
});

test("Claude Code takes a person's answer as its first list, and asks the model only for its second pass", async () => {
  const { run, calls, checkout } = await answered({
    ...CLAUDE_CODE,
    answer: claudeCode.write(REVIEW, undefined as never),
  });
  const asked = calls().length;
  expect((await run({ cwd: elsewhere(checkout), ref: 'pull/7', env: LATER })).code).toBe(0);
  expect(JSON.stringify(calls()[asked]!.body)).toContain(WORDS);
});
