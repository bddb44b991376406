import { type TSchema, Type } from '@sinclair/typebox';
import { compileContract } from '../compile.ts';
import type { SeveritySpec } from '../spec.ts';
import type { Preset } from '../types.ts';
import { CLOSED, NOT_BLANK, notReviewed, proseTest, RUBRIC, TASK, USER_TEMPLATE } from './rubric.ts';

const SYSTEM = `${TASK}

Reply with one JSON array and nothing else. It has an object for each problem that the change brings in, and is [] if there is none. Each object has exactly these keys:
- "title": a few words
- "details": what is wrong
- "tags": a list of words, such as "bug" or "security"
- "severity": a whole number from 1 (the worst) to 5
- "confidence": a whole number from 1 (certain) to 4 (unsure). Give 1 when the diff itself shows the problem.

The severity is:
- 1 or 2: ${RUBRIC.high}
- 3: ${RUBRIC.medium}
- 4 or 5: ${RUBRIC.low}`;

/** The bot keeps an issue only at confidence 1 and severity 1 to 3. */
const SEVERITY: SeveritySpec = {
  at: '/*/severity',
  levels: { low: [4, 5], medium: [3], high: [1, 2] },
  where: { '/*/confidence': [1] },
};

const DESCRIPTIONS = {
  '/*/severity': 'From 1 (critical, the worst) to 5 (a suggestion). The bot shows only 1 to 3.',
  '/*/confidence': 'From 1 (certain) to 4 (unsure). The bot shows only 1.',
  '/*/affected_lines/*/start_line': 'The first line of the problem, in the new file.',
  '/*/affected_lines/*/end_line': 'The last line of the problem, in the new file.',
};

const omissible = (schema: TSchema): TSchema => Type.Optional(Type.Union([schema, Type.Null()]));

export function gito(name: string): Preset {
  const lines = Type.Object(
    { start_line: Type.Integer(), end_line: omissible(Type.Integer()), proposal: omissible(Type.String()) },
    CLOSED,
  );
  const issue = Type.Object(
    {
      title: Type.String(NOT_BLANK),
      details: Type.Optional(Type.String()),
      tags: Type.Optional(Type.Array(Type.String())),
      severity: Type.Integer({ minimum: 1, maximum: 5 }),
      confidence: Type.Integer({ minimum: 1, maximum: 4 }),
      affected_lines: Type.Optional(Type.Array(lines)),
    },
    CLOSED,
  );
  const contract = compileContract({ schema: Type.Array(issue), severity: SEVERITY }, name, {
    revision: 1,
    descriptions: DESCRIPTIONS,
  });
  return {
    contract,
    prompt: { system: SYSTEM, user: USER_TEMPLATE },
    adapt: (fixture) => fixture,
    notice: (hold) =>
      contract.compose([
        { title: 'NOT REVIEWED', details: notReviewed(hold), tags: [], severity: 1, confidence: 1, affected_lines: [] },
      ]),
    noticeByDefault: true,
    isProse: proseTest({
      prose: ['Summarize the code review', '--Reviewed Changes--', '--USER QUESTION--'],
      review: ['CHANGES TO REVIEW--', 'JSON array of issues'],
      subject: 'diff --git ',
    }),
  };
}
