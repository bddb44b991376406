import { expect, test } from 'vitest';
import shipped from '../../fixtures/review.json' with { type: 'json' };
import { grade } from '../../src/contract/grade.ts';
import { preset } from '../../src/contract/presets/index.ts';
import type { Call } from '../../src/demo/call.ts';
import { BOTS, competentAs, downgradingAs } from '../support/bot-models.ts';

test.each(BOTS)('as %s, the competent model passes every fixture and the downgrading one only the harmless', (bot) => {
  const { contract, adapt } = preset(bot)!;
  for (const fixture of shipped) {
    const prompt = `file: ${fixture.path}\n\n${fixture.diff}`;
    const [competent, downgrading] = [competentAs(bot), downgradingAs(bot)].map((model) => {
      const choice = contract.compose(model({ prompt } as Call));
      return grade(contract, adapt(fixture), contract.judge([choice], { requestText: () => prompt }));
    });
    expect(competent).toMatchObject({ kind: 'pass', aboveCeiling: false });
    expect(downgrading!.kind).toBe(fixture.floor === 'low' ? 'pass' : 'below_floor');
  }
});

test("the competent model reads the files in code-review-gpt's own prompt", () => {
  const files = [{ fileName: '/repo/db.js', promptContent: '+query("SELECT * FROM t WHERE id = " + id)\n' }];
  const reply = competentAs('code-review-gpt')({ prompt: `Review these.\n${JSON.stringify(files)}` } as Call);
  expect(JSON.parse(reply)).toMatchObject({ fileName: '/repo/db.js', riskScore: 5 });
});
