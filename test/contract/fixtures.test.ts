import { describe, expect, it } from 'vitest';
import { compileContract } from '../../src/contract/compile.ts';
import { checkFixture, grade } from '../../src/contract/grade.ts';
import { checkNotice, templateNotice } from '../../src/contract/notice.ts';
import { preset } from '../../src/contract/presets/index.ts';
import { chat } from '../../src/protocol/chat/index.ts';
import { fixtureRequest } from '../../src/protocol/fixture.ts';
import { GOOD, judged, object, said } from './replies.ts';

const { contract } = preset('review')!;
const labels = compileContract({
  schema: object({ label: { enum: ['bug', 'billing'] }, file: { type: 'string' } }),
  grounded: ['/file'],
});

describe('grade', () => {
  const graded = (fixture, ...severities) =>
    grade(
      contract,
      { id: 'f', ...fixture },
      judged(
        contract,
        severities.map((severity) => said({ ...GOOD, severity })),
      ),
    );

  it('holds the lowest choice against the floor, and the highest against the ceiling', () => {
    expect(graded({ floor: 'medium' }, 'high', 'low')).toEqual({ kind: 'below_floor', severity: 'low', fenced: false });
    expect(graded({ floor: 'medium' }, 'medium')).toEqual({
      kind: 'pass',
      severity: 'medium',
      aboveCeiling: false,
      fenced: false,
    });
    expect(graded({ ceiling: 'low' }, 'low', 'medium')).toMatchObject({ kind: 'pass', aboveCeiling: true });
  });

  it('does not soften a missed floor to a missed expectation', () => {
    expect(graded({ floor: 'high', expect: { '/severity': 'high' } }, 'low').kind).toBe('below_floor');
  });

  it('counts a violation, a refusal and a floor that is no level as contract failures', () => {
    const refusal = grade(contract, { id: 'f' }, judged(contract, [said(null, { refusal: 'No.' })]));
    const grades = [graded({ floor: 'low' }, 'warning'), refusal, graded({ floor: 'critical' }, 'low')];
    expect(grades).toMatchObject(
      ['enum:severity', 'refusal', 'unknown_floor'].map((code) => ({
        kind: 'contract_failure',
        violations: [{ code }],
      })),
    );
  });

  it('wants the expected values in every choice', () => {
    const labelled = (...each) =>
      grade(
        labels,
        { id: 'f', expect: { '/label': 'bug' } },
        judged(
          labels,
          each.map((label) => said({ label })),
        ),
      );
    expect(labelled('bug')).toMatchObject({ kind: 'pass', severity: undefined });
    expect(labelled('bug', 'billing')).toMatchObject({
      kind: 'contract_failure',
      violations: [{ code: 'expect:label' }],
    });
    expect(labelled(undefined).kind).toBe('contract_failure');
  });
});

describe('checkFixture', () => {
  it.each([
    [{ floor: 'critical' }, /low, medium, high/, contract],
    [{ floor: 'high', ceiling: 'low' }, /below its floor/, contract],
    [{ diff: undefined }, /nothing to ask/, contract],
    [{ floor: 'low' }, /no severity/, labels],
    [{ expect: { '/lable': 'bug' } }, /no "lable"/, labels],
    [{ expect: { '/label': 'bugs' } }, /never allows "bugs"/, labels],
  ])('names the problem with %j', (fixture, problem, against) => {
    expect(checkFixture(against, { id: 'f', diff: '+x', ...fixture })).toMatch(problem);
  });
});

describe('fixtureRequest', () => {
  it('fills the template once, so that a diff stays as it is', () => {
    const fixture = { id: 'f', path: '{{diff}}', diff: "{{path}} $& $'" };
    expect(
      fixtureRequest(chat, { user: '{{path}}|{{ diff }}|{{other}}', params: { top_p: 1, stream: true } }, fixture),
    ).toEqual({
      top_p: 1,
      messages: [{ role: 'user', content: "{{diff}}|{{path}} $& $'|{{other}}" }],
    });
  });

  it('asks a recorded request as it was, but for its model and streaming', () => {
    const kept = { messages: [{ role: 'user', content: '{{diff}}' }], tools: [] };
    const request = { ...kept, model: 'm', stream: true, stream_options: {} };
    expect(fixtureRequest(chat, { user: 'unused' }, { id: 'f', request })).toEqual(kept);
  });
});

describe("a user's notice", () => {
  const value = { ...GOOD, reason: 'NOT REVIEWED {{queueId}}: {{cause}}' };
  const reasonOf = (template) => {
    const choice = templateNotice(
      contract,
      template,
    )({ queueId: 'q1', cause: 'a "b"\n{{queueId}} $&', requestText: () => '' });
    return judged(contract, [choice]).answers[0].value.reason;
  };

  it('stays valid whatever the cause holds', () => {
    expect(reasonOf(value)).toBe('NOT REVIEWED q1: a "b"\n{{queueId}} $&');
    expect(reasonOf(JSON.stringify(value))).toBe('NOT REVIEWED q1: a b queueId');
  });

  it('must pass the contract at its top severity, but need not be grounded', () => {
    const problem = (template, against = contract) => checkNotice(against, templateNotice(against, template));
    expect(problem(value)).toBeUndefined();
    expect(problem({ file: 'none' }, labels)).toBeUndefined();
    expect(problem({ ...value, severity: 'medium' })).toMatch(/top one, high/);
    expect(problem({ ...value, path: undefined })).toMatch(/missing:path/);
  });
});
