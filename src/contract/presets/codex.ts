import { Type } from '@sinclair/typebox';
import { compileContract } from '../compile.ts';
import type { Rule } from '../judge.ts';
import type { SeveritySpec } from '../spec.ts';
import type { History, Preset } from '../types.ts';
import { violation } from '../violations.ts';
import { CLOSED, NO_FILE, NOT_BLANK, notReviewed, opensWith, RUBRIC, TASK, USER_TEMPLATE } from './rubric.ts';

const SYSTEM = `${TASK}

Reply with one JSON object and nothing else. It has exactly these keys:
- "findings": a list with an object for each problem that the change brings in, or [] if there is none
- "overall_correctness": "patch is incorrect" if the change has a defect, or else "patch is correct"
- "overall_explanation": a sentence that says why
- "overall_confidence_score": a number from 0 (a guess) to 1 (certain)

Each finding has exactly these keys:
- "title": a few words
- "body": what is wrong
- "confidence_score": a number from 0 to 1
- "priority": a whole number from 0 (the worst) to 3
- "code_location": {"absolute_file_path": the file's path as given, "line_range": {"start": a line's number, "end": a line's number}}

The priority is:
- 0 or 1: ${RUBRIC.high}
- 2: ${RUBRIC.medium}
- 3: ${RUBRIC.low}`;

const SEVERITY: SeveritySpec = { at: '/findings/*/priority', levels: { low: [3], medium: [2], high: [0, 1] } };
const INCORRECT = 'patch is incorrect';

const DESCRIPTIONS = {
  '/findings/*/priority': 'From 0 (the worst) to 3.',
  '/findings/*/confidence_score': 'From 0 (a guess) to 1 (certain).',
  '/findings/*/code_location/line_range/start': 'The first line of the problem, in the new file.',
  '/findings/*/code_location/line_range/end': 'The last line of the problem, in the new file.',
  '/overall_confidence_score': 'From 0 (a guess) to 1 (certain).',
};

/** Codex prints the findings and not the verdict, so a rejection with no finding reads as an approval. */
const verdictRule: Rule = (values, _context, violations) => {
  for (const review of values as { findings: unknown[]; overall_correctness: string }[]) {
    if (review.overall_correctness !== INCORRECT || review.findings.length > 0) continue;
    violations.push(violation('minItems', '/findings', 'The patch is called incorrect, but no finding says why.'));
  }
};

const isCompaction = ({ asked, compacts }: History): boolean =>
  compacts === true || opensWith(asked, 'You are performing a CONTEXT CHECKPOINT COMPACTION');

export function codex(name: string): Preset {
  // If any of this is missing or of another type, Codex reports no findings, prints the reply as it is and exits 0.
  // That holds for `priority` too, though its prompt calls that optional.
  const line = Type.Integer({ minimum: 0, maximum: 2 ** 32 - 1 });
  const finding = Type.Object({
    title: Type.String(NOT_BLANK),
    body: Type.String(),
    confidence_score: Type.Number(),
    priority: Type.Integer({ minimum: 0, maximum: 3 }),
    code_location: Type.Object({
      absolute_file_path: Type.String(),
      line_range: Type.Object({ start: line, end: line }),
    }),
  });
  const schema = Type.Object(
    {
      findings: Type.Array(finding),
      overall_correctness: Type.Unsafe({ type: 'string', enum: ['patch is correct', INCORRECT] }),
      overall_explanation: Type.String(NOT_BLANK),
      overall_confidence_score: Type.Number(),
    },
    CLOSED,
  );
  const contract = compileContract(
    { schema, agent: true, severity: SEVERITY, path: '/findings/*/code_location/absolute_file_path' },
    name,
    { revision: 1, rules: [verdictRule], isSideRequest: isCompaction, descriptions: DESCRIPTIONS },
  );
  return {
    contract,
    api: 'responses',
    prompt: { system: SYSTEM, user: USER_TEMPLATE },
    adapt: (fixture) => fixture,
    notice(hold) {
      const body = notReviewed(hold);
      const code_location = { absolute_file_path: NO_FILE, line_range: { start: 1, end: 1 } };
      return contract.compose({
        findings: [{ title: '[P0] NOT REVIEWED', body, confidence_score: 1, priority: 0, code_location }],
        overall_correctness: INCORRECT,
        overall_explanation: body,
        overall_confidence_score: 1,
      });
    },
    noticeByDefault: false,
  };
}
