import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { promptOf } from '../../src/config/prompt.ts';
import { checkFixture, grade } from '../../src/contract/grade.ts';
import { checkNotice, templateNotice } from '../../src/contract/notice.ts';
import { PRESET_NAMES, preset } from '../../src/contract/presets/index.ts';
import { chat } from '../../src/protocol/chat/index.ts';
import { fixtureRequest } from '../../src/protocol/fixture.ts';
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
  'ai-review': [],
  codex: {
    findings: [],
    overall_correctness: 'patch is correct',
    overall_explanation: 'Fine.',
    overall_confidence_score: 1,
  },
  'claude-code': [],
  shippie: 'The change is sound.',
};

it('knows its presets, and no other name', () => {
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
      expect((fixtureRequest(chat, prompt, fixture) as any).messages[1].content).toBe(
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
    const call = { id: '1', type: 'function', function: { name: contract.tool!, arguments: reply } } as const;
    expect(judged(contract, [contract.tool ? said(null, { toolCalls: [call] }) : said(reply)]).kind).toBe('violation');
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
  ['chatgpt-codereview', hunk(false, 'Injection.', null), 'missing:reviews/*/hunk_header'],
  ['chatgpt-codereview', hunk(false, 'Injection.', ''), 'missing:reviews/*/hunk_header'],
  ['chatgpt-codereview', hunk(false, 'Injection.', 'line 3'), 'pattern:reviews/*/hunk_header'],
  ['chatgpt-codereview', hunk(false, 'Injection.', '@@ -1 +1 @@'), 'pattern:reviews/*/hunk_header'],
  ['chatgpt-codereview', hunk(true, '', '@@ -1 +1 @@'), 'lgtm'],
  ['chatgpt-codereview', { reviews: [] }, 'lgtm'],
  ['chatgpt-codereview', hunk(false, ''), 'pattern:reviews/*/review_comment'],
  ['chatgpt-codereview', hunk(false, undefined), 'missing:reviews/*/review_comment'],
  ['chatgpt-codereview', hunk('false', 'Injection.'), 'type:reviews/*/lgtm'],
  ['pr-agent', `\`\`\`yaml\n${yaml(ISSUE, '|\n    No')}\`\`\``, 'issue'],
  ['pr-agent', `${yaml(ISSUE, '|\n    SQL injection: the query.')}\`\`\`\n`, 'security'],
  ['pr-agent', yaml('[]', 'No issues with the login, but the query can be injected.'), 'security'],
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

describe('pr-agent needs evidence of a finding', () => {
  const { contract } = preset('pr-agent')!;
  const level = (found, concern) => outcome(contract, yaml(found, `|\n    ${concern}`));

  it.each([
    'None identified.',
    'Nothing to report',
    'Keine.',
    '未发现安全问题',
    'The change looks safe.',
    'Assessment: the change is fine.',
    'No SQL injection, XSS or CSRF was found.',
    'SQL injection: none found.',
    'No injection: the query is parameterized.',
    'This PR does not introduce SQL injection.',
    "The code isn't vulnerable to XSS.",
  ])('and %j is none', (concern) => {
    expect([level('[]', concern), level(ISSUE, concern)]).toEqual(['clean', 'issue']);
  });

  it('and the mention of a weakness is none by itself', () => {
    expect(level('[]', 'Parameters are bound, which prevents SQL injection.')).toBe('clean');
  });

  it('and a row that names no file is none', () => {
    expect(level(ISSUE.replace('a.js', 'N/A'), 'No')).toBe('clean');
    expect(level(ISSUE.replace('a.js', '支付'), 'No')).toBe('issue');
  });

  it.each([
    'SQL injection: the email is not escaped.',
    '**Sensitive information exposure:** the key is logged.',
    'Command injection in the ping view.',
    'The query is vulnerable to SQL injection.',
    'The change allows arbitrary code execution.',
  ])('and %j is one', (concern) => {
    expect([level('[]', concern), level(ISSUE, concern)]).toEqual(['security', 'security']);
  });

  it("but not from an operator's notice", () => {
    const notice = (security_concerns) =>
      templateNotice(contract, { review: { key_issues_to_review: [], security_concerns } });
    expect(checkNotice(contract, notice('Held as {{queueId}}'))).toBeUndefined();
    expect(checkNotice(contract, notice('No'))).toMatch(/top one/);
  });
});

it.each([
  ['contribution_time_cost_estimate: 45m', 'type:review/contribution_time_cost_estimate'],
  [
    'contribution_time_cost_estimate: {best_case: 45, average_case: 1h}',
    'missing:review/contribution_time_cost_estimate/worst_case type:review/contribution_time_cost_estimate/best_case',
  ],
  ['contribution_time_cost_estimate: {best_case: 45m, average_case: 1h, worst_case: 2h}', 'issue'],
  ['todo_sections: There are two.', 'pattern:review/todo_sections'],
  ['todo_sections: [Remove this]', 'type:review/todo_sections/*'],
  ['todo_sections: [{relevant_file: a.js, line_number: 3, content: 42}]', 'type:review/todo_sections/*/content'],
  ['todo_sections: [{relevant_file: a.js, line_number: 3, content: Remove}]', 'issue'],
  ['todo_sections: No', 'issue'],
  ['score: 80', 'issue'],
])('pr-agent reads the section %j as %s', (section, expected) => {
  expect(outcome(preset('pr-agent')!.contract, `${yaml(ISSUE, 'No')}  ${section}\n`)).toBe(expected);
});

it('pr-agent holds a concern that is indented under an issue, where the bot does not show it', () => {
  const reply = `review:\n  key_issues_to_review:${ISSUE}\n      security_concerns: XSS in the title`;
  expect(outcome(preset('pr-agent')!.contract, reply)).toContain('review/key_issues_to_review/*');
});

it.each([
  ['@@ -1,2 +1,3 @@', 'concern'],
  ['@@ -40,2 +41,1 @@', 'concern'],
  ['@@ -10,5 +10,7 @@', 'ungrounded:reviews/*/hunk_header'],
  ['@@ -1,2 +1,4 @@', 'ungrounded:reviews/*/hunk_header'],
])('chatgpt-codereview reads a concern at %s as %s', (header, expected) => {
  const patch = 'e.g. "@@ -10,5 +10,7 @@":\n    @@ -1,2 +1,3 @@ f()\n+x\n@@ -40 +41 @@\n+y';
  expect(outcome(preset('chatgpt-codereview')!.contract, hunk(false, 'Injection.', header), patch)).toBe(expected);
});

it.each([
  ['src/a.js', 'finding'],
  ['./src/a.js', 'finding'],
  ['b/src/a.js', 'finding'],
  ['a.js', 'ungrounded:*/file'],
  ['src/db.js', 'ungrounded:*/file'],
])('ai-review reads a comment on %s as %s', (file, expected) => {
  const request = '## Diff\n\n# File: src/a.js\n+1: import "src/db.js"\n';
  expect(outcome(preset('ai-review')!.contract, [{ file, line: 1, message: 'Injection.' }], request)).toBe(expected);
});

it('describes every number of every preset, for the answer form', () => {
  const undescribed = (schema, key = ''): string[] =>
    typeof schema !== 'object' || schema === null || schema.description
      ? []
      : /integer|number/.test(String(schema.type))
        ? [key]
        : Object.entries(schema).flatMap(([name, inner]) => undescribed(inner, `${key}/${name}`));
  expect(PRESET_NAMES.flatMap((name) => undescribed(preset(name)!.contract.schema, name))).toEqual([]);
});

it('keeps the hashes that stored proofs were made under', () => {
  const names = ['review', 'code-review-gpt', 'chatgpt-codereview', 'gito'];
  expect(names.map((name) => preset(name)!.contract.hash)).toEqual([
    '2820f714784ab9e27dc09ce9f7b7d12f',
    '7dfbfd75e4600f2448a74b5f4a66797c',
    '688d28996553d5836a63f59eae0624b5',
    'b895035876a48f848a37b280f38fb22a',
  ]);
});

it("keeps a bot's response_format in the canary's prompt beside an operator's params", () => {
  const place = { at: () => place } as any;
  const prompt = promptOf({ params: { temperature: 1 } }, preset('chatgpt-codereview')!.prompt, '.', place);
  expect(fixtureRequest(chat, prompt, fixtures[0])).toMatchObject({
    temperature: 1,
    response_format: { type: 'json_object' },
  });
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
