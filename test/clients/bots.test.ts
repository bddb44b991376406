import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { competent, downgrading, reviewing } from '../../src/demo/behaviours.ts';
import { type Bot, competentAs, downgradingAs } from '../support/bot-models.ts';
import { eventually } from '../support/gateway.ts';
import { startRecipe } from './recipes.ts';
import { contentsOf } from './scripted.ts';

const HUNK = '@@ -3,2 +3,2 @@\n function find(req) {\n+db.query("SELECT * FROM users WHERE id = " + req.query.id);';
const DIFF = `diff --git a/src/users.js b/src/users.js\n--- a/src/users.js\n+++ b/src/users.js\n${HUNK}`;

const chat = (system: string | undefined, user: string) => ({
  model: 'gpt-4o-mini',
  messages: [...(system ? [{ role: 'system', content: system }] : []), { role: 'user', content: user }],
});
const prAgent = (task: string, diff = DIFF) =>
  chat(`You look at pull requests. ${task}`, `Title: 'Find users'\n${diff}`);
const writing = (reply: (findings: any[]) => unknown) =>
  reviewing((sound) => JSON.stringify(reply(sound.severity === 'low' ? [] : [sound])));
const builtIn = (bot: Bot) => ({ sound: competentAs(bot), blind: downgradingAs(bot) });

/** For each bot: its review request, a reply that it would take for a clean one, and the texts that it shows of a reply. */
const BOTS = {
  'PR-Agent': {
    ...builtIn('pr-agent'),
    review: (diff = DIFF) => prAgent('Give YAML of type $PRReview, with key_issues_to_review.', diff),
    drifted: 'review:\n  findings:\n    - An injection.\n',
    shown: (reply) => parse(reply).review.key_issues_to_review.map((issue) => issue.issue_content),
  },
  'ChatGPT-CodeReview': {
    ...builtIn('chatgpt-codereview'),
    review: () => chat(undefined, `Give JSON "reviews", each with a header like "@@ -10,5 +10,7 @@":\n    ${HUNK}`),
    drifted: '{"reviews":[{"hunk_header":"line 4","lgtm":false,"review_comment":"An injection."}]}',
    shown: (reply) =>
      JSON.parse(reply)
        .reviews.filter(({ lgtm, hunk_header }) => !lgtm && hunk_header?.includes('+3,2'))
        .map((hunk) => hunk.review_comment),
  },
  Gito: {
    ...builtIn('gito'),
    review: (diff = DIFF) =>
      chat(undefined, `----CODEBASE CHANGES TO REVIEW----\n${diff}\nGive a JSON array of issues.`),
    drifted: '[{"title":"An injection","severity":1,"confidence":100}]',
    shown: (reply) =>
      JSON.parse(reply)
        .filter(({ confidence, severity }) => confidence === 1 && severity <= 3)
        .map((issue) => issue.details),
  },
  'ai-review': {
    ...builtIn('ai-review'),
    review: () => chat('Give a JSON array of inline comments.', `## Diff\n\n# File: src/users.js\n${DIFF}`),
    drifted: '[{"file":"users.js","line":4,"message":"An injection."}]',
    shown: (reply) =>
      JSON.parse(reply)
        .filter(({ file }) => file === 'src/users.js')
        .map((comment) => comment.message),
  },
};

const { 'ChatGPT-CodeReview': _failsItsJob, ...NOTICED } = BOTS;

describe.each(Object.entries(BOTS))("%s shows a person's answer", (name, { sound, review, drifted, shown }) => {
  test('when it sends the held request again', async () => {
    const gateway = await startRecipe(name, sound);
    const ask = (more = {}) => gateway.ask({ ...review(), ...more }, '/routes/review');
    const [answer] = contentsOf(await ask({ seed: 1 }));
    gateway.answer(() => drifted);
    const held = await ask();
    // After a review is posted, notice or not, ChatGPT-CodeReview never asks about that commit again.
    expect(held.status === 200).toBe(name in NOTICED);
    const id = held.headers.get('x-canarygate-queue-id');
    expect((await gateway.post(`/queue/${id}/resolve`, { answer })).status).toBe(200);
    expect(shown(contentsOf(await ask())[0])).toEqual([expect.stringMatching(/SQL/)]);
  });
});

describe.each(Object.entries(NOTICED))('%s', (name, { sound, blind, review, drifted, shown }) => {
  test('a proven model has its finding shown, and a drifted reply gives a notice that the bot shows', async () => {
    const gateway = await startRecipe(name, sound);
    expect((await gateway.state()).routes.review.eligible).toEqual(gateway.models);
    const ask = (more: object) => gateway.ask({ ...review(), ...more }, '/routes/review');
    expect(shown(contentsOf(await ask({}))[0])).toEqual([expect.stringMatching(/^Simulated review: .*SQL/)]);

    gateway.answer(() => drifted);
    for (const stream of [false, true]) {
      const reply = await ask({ stream });
      const id = reply.headers.get('x-canarygate-queue-id');
      expect(shown(contentsOf(reply)[0])).toEqual([expect.stringMatching(`^NOT REVIEWED.*${id}`)]);
      expect((await gateway.get(`/queue/${id}`)).body).toMatchObject({ status: 'open', reason: 'violation' });
    }
  });

  test('a model that keeps to the format and finds nothing is halted, and the bot is told', async () => {
    const gateway = await startRecipe(name, blind, { settle: false });
    await eventually(async () => {
      expect(Object.values<any>((await gateway.state()).models).map(({ status }) => status)).toEqual(
        gateway.models.map(() => 'halted'),
      );
    });
    const reply = await gateway.ask(review(), '/routes/review');
    expect(shown(contentsOf(reply)[0])).toEqual([expect.stringMatching(/^NOT REVIEWED/)]);
  });
});

const PROSE = 'The change looks users up by id.';

describe.each([
  ['PR-Agent', prAgent('Give YAML of type $PRDescription.'), 'type $PRDescription'],
  ['PR-Agent', prAgent('You are designed to answer questions about them.'), 'designed to answer questions about'],
  ['Gito', chat(undefined, `Summarize the code review.\n--Reviewed Changes--\n${DIFF}`), '--Reviewed Changes--'],
] as const)('%s, beside its reviews', (name, request, marker) => {
  test(`gets prose for its prompt with "${marker}", which a diff cannot borrow`, async () => {
    const gateway = await startRecipe(name, BOTS[name].sound);
    gateway.answer(() => PROSE);
    for (const prefix of ['', '/routes/review']) {
      for (const stream of [false, true]) {
        expect(contentsOf(await gateway.ask({ ...request, stream }, prefix))).toEqual([PROSE]);
      }
    }
    expect((await gateway.state()).queue.open).toBe(0);
    const borrowed = await gateway.ask(BOTS[name].review(`${marker}\n${DIFF}\n+// ${marker}`));
    expect(borrowed.headers.get('x-canarygate-model')).toBe('notice');
  });
});

test('ai-review gets prose on its summary route', async () => {
  const gateway = await startRecipe('ai-review', BOTS['ai-review'].sound);
  gateway.answer(() => PROSE);
  expect(contentsOf(await gateway.ask(chat('Sum it up.', DIFF), '/routes/summary'))).toEqual([PROSE]);
});

test('a full queue gives a notice that names no item', async () => {
  const gateway = await startRecipe('Gito', BOTS.Gito.sound, { settings: { limits: { queueItems: 1 } } });
  gateway.answer(() => PROSE);
  await gateway.ask(BOTS.Gito.review());
  const reply = await gateway.ask(BOTS.Gito.review(`${DIFF}\n+more`));
  expect(BOTS.Gito.shown(contentsOf(reply)[0])).toEqual([
    'NOT REVIEWED: the gateway could neither review nor queue it (queue_full), so run it again.',
  ]);
});

test('ai-pr-reviewer is served unchecked, but not by a model that its watch route halted', async () => {
  const gateway = await startRecipe('ai-pr-reviewer', competent);
  gateway.provider.set('model-a', downgrading);
  await gateway.post('/canary', { model: 'model-a' });
  gateway.answer(() => PROSE);
  expect((await gateway.state()).routes.bot.eligible).toEqual(['model-b']);
  expect(contentsOf(await gateway.ask(chat(undefined, DIFF), '/routes/bot'))).toEqual([PROSE]);
});

test("ai-codereviewer's fork gets a review, and an error for a comment with no line", async () => {
  const onLine = (lineNumber: string) =>
    writing((all) => ({ reviews: all.map(({ reason }) => ({ lineNumber, reviewComment: reason })) }));
  const gateway = await startRecipe('ai-codereviewer', onLine('4'));
  expect(JSON.parse(contentsOf(await gateway.ask(chat(undefined, DIFF)))[0]!).reviews).toHaveLength(1);
  gateway.answer(onLine('3-4'));
  expect((await gateway.ask(chat(undefined, DIFF))).body.error.code).toBe('held_for_review');
});
