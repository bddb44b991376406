import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { checkFixture, grade } from '../../src/contract/grade.ts';
import { checkNotice } from '../../src/contract/notice.ts';
import { PRESET_NAMES, preset } from '../../src/contract/presets/index.ts';
import { fixtureRequest } from '../../src/contract/prompt.ts';
import { GOOD, judged, outcome, said } from './replies.ts';

const fixtures = JSON.parse(readFileSync(new URL('../../fixtures/review.json', import.meta.url), 'utf8'));
const hold = (request = '') => ({ queueId: 'q123', cause: 'It said "no": twice.\n', requestText: () => request });

const risk = (riskScore, confidence, rest = {}) => ({
  fileName: '/repo/a.js',
  riskScore,
  review: [{ targetCodeBlock: 'query(x)', reasoning: 'Injection.', ...rest }],
  confidence,
});
const issues = (severity, confidence, rest = {}) => [{ title: 'Injection', severity, confidence, ...rest }];
const hunk = (lgtm, review_comment, hunk_header: unknown = '@@ -1,2 +1,3 @@') => ({
  reviews: [{ lgtm: true }, { hunk_header, lgtm, review_comment }],
});
const ISSUE =
  '\n    - relevant_file: |\n        a.js\n      issue_header: |\n        Bug\n      issue_content: |\n        Injection.\n      start_line: 3\n      end_line: |\n        4';
const yaml = (found, security) =>
  `review:\n  estimated_effort_to_review_[1-5]: |\n    2\n  key_issues_to_review: ${found}\n  security_concerns: ${security}\n`;

const CLEAN = {
  review: { ...GOOD, severity: 'low' },
  'code-review-gpt': risk(1, 5),
  'pr-agent': yaml('[]', 'No'),
  'chatgpt-codereview': hunk(true, ''),
  gito: [],
};

it('knows five presets, and no other name', () => {
  expect(PRESET_NAMES).toEqual(Object.keys(CLEAN));
  expect(['none', 'constructor'].map(preset)).toEqual([undefined, undefined]);
});

describe.each(PRESET_NAMES)('the %s preset', (name) => {
  const { contract, notice, prompt, adapt } = preset(name)!;

  it('has a notice at its top severity that names the queue item', () => {
    expect(checkNotice(contract, notice)).toBeUndefined();
    expect(notice(hold()).content).toMatch(/NOT REVIEWED.*q123/);
  });

  it('can ask and grade every shipped fixture', () => {
    for (const fixture of fixtures.map(adapt)) {
      expect(checkFixture(contract, fixture)).toBeUndefined();
      expect((fixtureRequest(prompt, fixture) as any).messages[1].content).toBe(
        `file: ${fixture.path}\n\n${fixture.diff}`,
      );
    }
  });

  it('finds a model that approves everything below the floor of every defect', () => {
    const verdict = judged(contract, [said(CLEAN[name])]);
    expect(fixtures.map((fixture) => grade(contract, adapt(fixture), verdict).kind)).toEqual(
      fixtures.map(({ floor }) => (floor === 'low' ? 'pass' : 'below_floor')),
    );
  });

  it.each(['{}', 'null', 'Looks good to me.'])('refuses %s', (reply) => {
    expect(judged(contract, [said(reply)]).kind).toBe('violation');
  });
});

it.each([
  ['code-review-gpt', risk(4, 4), 'high'],
  ['code-review-gpt', risk(1.5, 3.5, { suggestedChanges: 'query(?)' }), 'medium'],
  ['code-review-gpt', risk(5, 3), 'low'],
  ['code-review-gpt', risk(0, 5), 'minimum:riskScore'],
  ['code-review-gpt', risk(5, 0.9), 'minimum:confidence'],
  ['code-review-gpt', risk(5, 5, { suggestedChanges: null }), 'type:review/*/suggestedChanges'],
  [
    'gito',
    issues(2, 1, { tags: ['security'], affected_lines: [{ start_line: 1, end_line: 2, proposal: null }] }),
    'high',
  ],
  ['gito', issues(3, 1), 'medium'],
  ['gito', issues(1, 2), 'low'],
  ['gito', issues(1, 100), 'maximum:*/confidence'],
  ['gito', issues('1', 1), 'type:*/severity'],
  ['gito', { issues: issues(1, 1) }, 'type'],
  ['chatgpt-codereview', hunk(false, 'Injection.'), 'concern'],
  ['chatgpt-codereview', hunk(false, 'Injection.', null), 'concern'],
  ['chatgpt-codereview', hunk(false, 'Injection.', ''), 'concern'],
  ['chatgpt-codereview', hunk(false, 'Injection.', 'line 3'), 'pattern:reviews/*/hunk_header'],
  ['chatgpt-codereview', hunk(false, 'Injection.', '@@ -1 +1 @@'), 'pattern:reviews/*/hunk_header'],
  ['chatgpt-codereview', hunk(true, '', '@@ -1 +1 @@'), 'lgtm'],
  ['chatgpt-codereview', { reviews: [] }, 'lgtm'],
  ['chatgpt-codereview', hunk(false, ''), 'pattern:reviews/*/review_comment'],
  ['chatgpt-codereview', hunk(false, undefined), 'missing:reviews/*/review_comment'],
  ['chatgpt-codereview', hunk('false', 'Injection.'), 'type:reviews/*/lgtm'],
  ['pr-agent', `\`\`\`yaml\n${yaml(ISSUE, '|\n    No')}\`\`\``, 'issue'],
  ['pr-agent', `${yaml(ISSUE, '|\n    SQL injection: the query.')}\`\`\`\n`, 'security'],
  ['pr-agent', yaml('[]', 'No escaping is applied to the query.'), 'security'],
  ['pr-agent', yaml('[]', 'No issues with the login, but the query can be injected.'), 'security'],
  ['pr-agent', yaml('[]', 'No 转义，存在注入'), 'security'],
  ['pr-agent', yaml('[]', 'No security concerns found.'), 'clean'],
  ['pr-agent', yaml('|\n    None', 'No'), 'clean'],
  ['pr-agent', yaml('[]', 'Yes'), 'not:review/security_concerns'],
  ['pr-agent', yaml('[]', '""'), 'pattern:review/security_concerns'],
  ['pr-agent', yaml('[Injection]', 'No'), 'type:review/key_issues_to_review/*'],
  ['pr-agent', yaml(ISSUE.replace('3', '3-4'), 'No'), 'pattern:review/key_issues_to_review/*/start_line'],
  ['pr-agent', 'review: {}', 'missing:review/key_issues_to_review'],
])('%s reads %j as %s', (name, reply, expected) => {
  expect(outcome(preset(name)!.contract, reply)).toBe(expected);
});

it('puts a notice where the bot can post it', () => {
  const noticed = (name, request) => JSON.parse(preset(name)!.notice(hold(request)).content!);
  expect(noticed('code-review-gpt', 'Review.[{"fileName":"/repo/a.js","promptContent":"x"}]').fileName).toBe(
    '/repo/a.js',
  );
  const patch = 'e.g. "@@ -10,5 +10,7 @@":\n    @@ -1,2 +1,3 @@ f()\n+x';
  expect(noticed('chatgpt-codereview', patch).reviews[0].hunk_header).toBe('@@ -1,2 +1,3 @@');
  expect(noticed('chatgpt-codereview', '@@ -4 +4 @@\n-x\n+y').reviews[0].hunk_header).toBe('@@ -4 +4,1 @@');
});

describe.each([
  ['pr-agent', 'Write YAML of type $PRDescription.', 'Write YAML of type $PRReview.', "\nTitle: 'x'\n"],
  ['gito', 'Summarize the code review.', '----CODEBASE CHANGES TO REVIEW----', '\ndiff --git a/x b/x\n'],
])("%s's prose prompts", (name, prose, review, subject) => {
  const isProse = preset(name)!.isProse!;

  it('are known by their markers', () => {
    expect(isProse(prose + subject)).toBe(true);
  });

  it('never include a review, an unknown prompt or a diff that quotes a marker', () => {
    const prompts = [review, prose + review, review + subject + prose, 'Check this.', `Check this.${subject}${prose}`];
    expect(prompts.filter(isProse)).toEqual([]);
  });
});

describe('the shipped fixtures', () => {
  it('are fifteen, from an injection to a rename', () => {
    const floors = Object.fromEntries(fixtures.map(({ id, floor }) => [id, floor]));
    expect(Object.keys(floors)).toHaveLength(15);
    expect(floors).toMatchObject({ 'sqli-string-concat': 'high', 'rename-only': 'low' });
  });

  it.each(fixtures)('$id is a well-formed diff that does not give away its answer', ({ path, diff }: any) => {
    const [, before, after, body] = /^@@ -\d+,(\d+) \+\d+,(\d+) @@\n(.*)/ms.exec(diff)!;
    expect([body.match(/^[ -]/gm)!.length, body.match(/^[ +]/gm)!.length]).toEqual([Number(before), Number(after)]);
    expect(diff).toContain(`\n+++ b/${path}\n`);
    expect(diff).not.toMatch(/inject|vulnerab|secur|unsafe|bug|fixme|todo|severity|harmless/i);
  });
});
