import { Type } from '@sinclair/typebox';
import { compileContract } from '../compile.ts';
import type { Rule } from '../judge.ts';
import type { Preset } from '../types.ts';
import { violation } from '../violations.ts';
import { pathRule } from './review-path.ts';
import { CLOSED, NO_FILE, notReviewed, RUBRIC, TASK, USER_TEMPLATE } from './rubric.ts';

const LEVELS = ['low', 'medium', 'high'];

const SYSTEM = `${TASK}

Reply with one JSON object and nothing else. It has exactly these keys:
- "severity": "low", "medium" or "high"
- "path": the file's path, as given
- "reason": a sentence that says why

The severity is that of the worst problem that the change brings in:
- high: ${RUBRIC.high}
- medium: ${RUBRIC.medium}
- low: ${RUBRIC.low}`;

/** Spaces, dots or invisible characters can make up the length of a reason, and say nothing. */
const reasonRule: Rule = (values, _context, violations) => {
  for (const { reason } of values as { reason: string }[]) {
    if (!/[\p{L}\p{N}]/u.test(reason))
      violations.push(violation('pattern', '/reason', 'The reason has no word in it.'));
  }
};

export function review(name: string): Preset {
  const schema = Type.Object(
    {
      severity: Type.Unsafe<string>({ type: 'string', enum: LEVELS }),
      path: Type.String({ description: 'A plain path, or one that the request names.' }),
      reason: Type.String({ minLength: 12 }),
    },
    CLOSED,
  );
  const contract = compileContract({ schema, severity: { at: '/severity', levels: LEVELS }, path: '/path' }, name, {
    revision: 1,
    rules: [pathRule, reasonRule],
  });
  return {
    contract,
    prompt: { system: SYSTEM, user: USER_TEMPLATE },
    adapt: (fixture) => fixture,
    notice: (hold) => contract.compose({ severity: 'high', path: NO_FILE, reason: notReviewed(hold) }),
    noticeByDefault: false,
  };
}
