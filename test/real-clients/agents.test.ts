import { beforeAll, describe, expect, test } from 'vitest';
import { slow } from '../../src/demo/behaviours.ts';
import type { Behaviour } from '../../src/demo/provider.ts';
import type { Review } from '../../src/demo/reviewer.ts';
import { diffIn, looping, offersTools } from './agent-model.ts';
import { type Agent, claudeCode, codex, opencode, shippie } from './agents.ts';
import { stage } from './stage.ts';

const FINDING = /Simulated review: .*SQL/;
const CLEAN: Review = { severity: 'low', path: 'users.js', reason: 'Nothing is wrong here.' };

const AGENTS = [codex, claudeCode, opencode];
if (process.env.SHIPPIE_BIN) AGENTS.push(shippie);
else console.warn('Shippie is NOT TESTED, since SHIPPIE_BIN is not set. See docs/bots.md.');

/** With `late`, each reply takes so long that the gateway sends its 200 first. */
async function stageAgent(agent: Agent, late = false) {
  const staged = await stage(agent, looping(agent), late ? { timeouts: { keepAlive: '100ms' } } : {});
  const answer = (turn: Behaviour) =>
    staged.answer((call) => (offersTools(call) ? slow(late ? 500 : 0, turn)(call) : 'A title'));
  answer(looping(agent));
  const turns = () => staged.calls().filter(offersTools);
  return { ...staged, answer, turns, asked: () => [...new Set(turns().map(({ model }) => model))] };
}

describe.each(AGENTS)('$recipe', (agent) => {
  beforeAll(() => void agent.install());

  test('reads the diff with a tool and shows the finding, on one model of three', async () => {
    const { gateway, models, run, turns, asked, held } = await stageAgent(agent);
    expect((await gateway.state()).routes.review.eligible).toEqual(models);
    const { code, stdout, output } = await run();
    expect(stdout, output).toMatch(FINDING);
    expect(code).toBe(0);
    expect(turns().slice(0, 2).map(diffIn)).toEqual([undefined, expect.any(String)]);
    expect(asked()).toHaveLength(1);
    expect(await held()).toEqual([]);
  });

  test.each(['at once', 'late'])(
    'shows the hold, and no review, when its last reply is off the contract: %s',
    async (when) => {
      const { answer, run, turns, held } = await stageAgent(agent, when === 'late');
      // Shippie's clean review is prose, so its bad reply is a finding with no comment.
      const bad = looping(agent, (review, call) =>
        agent === shippie ? agent.write({ ...review, reason: ' \t' }, call) : CLEAN.reason,
      );
      answer(bad);
      const { code, output } = await run();
      const items = await held();
      expect(items[0], output).toMatchObject({ reason: 'violation' });
      for (const { id } of items) expect(output).toContain(id);
      expect(output).not.toContain(CLEAN.reason);
      expect(code).toBe(agent.heldExit);
      expect(turns().slice(0, 2).map(diffIn)).toEqual([undefined, expect.any(String)]);
      expect(turns().length).toBeLessThanOrEqual(3);
    },
  );

  test('shows a hold, and no review, when its model is halted in mid-run', async () => {
    const { gateway, answer, run, asked, held } = await stageAgent(agent);
    answer(async (call) => {
      if (!diffIn(call)) return agent.step();
      await gateway.post('/halt', { model: call.model, reason: 'It has drifted.' });
      return agent.write(CLEAN, call);
    });
    const { code, output } = await run();
    const items = await held();
    expect(items, output).not.toEqual([]);
    for (const { id } of items) expect(output).toContain(id);
    expect(output).not.toContain(CLEAN.reason);
    expect(code).toBe(agent.heldExit);
    expect(asked()).toHaveLength(1);
  });
});

test("opencode's loop on context_length_exceeded ends with a hold, after five tries of each model at most", async () => {
  const { answer, run, calls, models, held } = await stage(opencode, looping(opencode));
  const tooLong = { kind: 'error', status: 400, code: 'context_length_exceeded', message: 'Too many tokens.' } as const;
  answer((call) => (offersTools(call) ? tooLong : 'A summary'));
  const { code, output } = await run();
  expect(code, output).toBe(1);
  expect(output).toContain('has not fitted it in 5 tries');
  for (const { id } of await held()) expect(output).toContain(id);
  const rejected = calls().filter(offersTools).length;
  expect(rejected).toBeLessThanOrEqual(5 * models.length);
  // A title, and a summary between each two tries.
  expect(calls().length - rejected).toBeLessThanOrEqual(5);
});
