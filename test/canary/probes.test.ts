import fc from 'fast-check';
import { expect, test } from 'vitest';
import { type Draw, drawProbe } from '../../src/canary/probes.ts';
import { answerProbe } from '../../src/demo/probe-answers.ts';
import { PROBES, type ProbeName } from '../../src/models/ladder.ts';

function draw(name: ProbeName, over: Partial<Draw> = {}) {
  const probe = drawProbe(name, { seed: 'secret', attempt: 1, maxPromptChars: undefined, ...over });
  return { ...probe, right: answerProbe(probe.prompt)! };
}
const fence = (text: string, tag = '') => `\`\`\`${tag}\n${text}\n\`\`\``;

test.each(PROBES)('%s is drawn again from the same seed and attempt, and otherwise afresh', (name) => {
  expect(draw(name).prompt).toBe(draw(name).prompt);
  expect(draw(name, { attempt: 2 }).prompt).not.toBe(draw(name).prompt);
  expect(draw(name, { seed: 'other' }).prompt).not.toBe(draw(name).prompt);
});

test.each(PROBES)('%s can be passed from its prompt alone, whatever the seed', (name) => {
  fc.assert(
    fc.property(fc.string(), (seed) => {
      const { check, right } = draw(name, { seed });
      expect(check(right)).toEqual({ pass: true, reason: undefined, fenced: false });
    }),
    { seed: 1, numRuns: 300 },
  );
});

test.each(['json', 'echo'] as const)("%s fails on the other attempt's answer", (name) => {
  expect(draw(name).check(draw(name, { attempt: 2 }).right).pass).toBe(false);
});

test.each(PROBES)('%s tolerates one closed think block, and never reads the answer from it', (name) => {
  const { check, right } = draw(name);
  expect(check(`\n<think>Let me see.</think>\n${right}\n`).pass).toBe(true);
  expect(check(`Let me see.</think>${right}`, true).pass).toBe(true);
  expect(check(`Let me see.</think>${right}`).pass).toBe(false);
  expect(check(`<think>${right}`).pass).toBe(false);
  expect(check(`<think>${right}</think>`).pass).toBe(false);
  expect(check(`<think>a</think><think>b</think>${right}`).pass).toBe(false);
});

test.each(PROBES)('%s gives a reason for a failure that quotes nothing of the reply', (name) => {
  const { check, right } = draw(name);
  const replies = ['', 'ZZZ', '{"ZZZ":1,"ZZZ":2}', '{"canary":"ZZZ"}', `${right} ZZZe`, '<think>ZZZ', '```ZZZ'];
  for (const reply of replies) {
    expect(check(reply)).toMatchObject({ pass: false, reason: expect.not.stringContaining('ZZZ') });
    expect(check(reply).reason).toBeTypeOf('string');
  }
});

test('a fence is a warning on json, and a failure elsewhere', () => {
  const json = draw('json');
  expect(json.check(fence(json.right, 'json'))).toEqual({ pass: true, reason: undefined, fenced: true });
  for (const { check, right } of [draw('negative'), draw('echo')]) expect(check(fence(right)).pass).toBe(false);
});

test('json needs both values, in one bare object', () => {
  const { check, right } = draw('json');
  const { canary, count } = JSON.parse(right);
  for (const wrong of [count + 1, String(count), undefined]) {
    expect(check(JSON.stringify({ canary, count: wrong })).reason).toContain('"count"');
  }
  expect(check(JSON.stringify({ canary: canary.toLowerCase(), count })).reason).toContain('"canary"');
  for (const reply of [`Sure: ${right}`, `[${right}]`, right + right, `{"count":0,${right.slice(1)}`, 'null']) {
    expect(check(reply).pass).toBe(false);
  }
});

test.each([
  ['A cat naps today.', undefined],
  ['A cat naps.', 'the reply has fewer than four words'],
  ['. . . . 1 2 3 4', 'the reply has fewer than four words'],
  ['A cat naps here.', 'the reply uses the letter e'],
  ['Each cat naps today.', 'the reply uses the letter e'],
])('negative judges %j', (reply, reason) => {
  expect(draw('negative').check(reply).reason).toBe(reason);
});

test('echo takes exactly the three codes, last first, and says which was lost', () => {
  const { check, right } = draw('echo');
  const [end, middle, start] = right.split(' ');
  expect(check(`${end}\n${middle}\t ${start}`).pass).toBe(true);
  expect(check(`${start} ${middle} ${end}`).reason).toContain('order');
  expect(check(`${end} ${start}`).reason).toContain('middle');
  expect(check(`${end}, ${middle}, ${start}`).pass).toBe(false);
  expect(check(`${right} ${start}`).pass).toBe(false);
});

test('echo spreads its codes over 3,600 characters by default', () => {
  const { prompt, right } = draw('echo');
  expect(prompt).toHaveLength(3600);
  expect(right.split(' ').map((code) => Math.round((prompt.indexOf(code) / 3600) * 10))).toEqual([10, 5, 0]);
});

test('echo fills maxPromptChars and never exceeds it', () => {
  for (const maxPromptChars of [...Array.from({ length: 200 }, (_, more) => 110 + more), 60_000, 1_000_001]) {
    const { prompt, check, right } = draw('echo', { maxPromptChars });
    expect(prompt.length).toBe(maxPromptChars);
    expect(check(right).pass).toBe(true);
  }
});

test('echo cannot be passed under a limit too small to hold it', () => {
  const { prompt, check } = draw('echo', { maxPromptChars: 40 });
  expect(prompt.length).toBeLessThanOrEqual(40);
  expect(check('').reason).toContain('maxPromptChars');
});
