import { type TObject, type TSchema, Type } from '@sinclair/typebox';
import { compileContract } from '../compile.ts';
import type { SeveritySpec } from '../spec.ts';
import type { Preset } from '../types.ts';
import { CLOSED, NO_FILE, notReviewed, RUBRIC, TASK, USER_TEMPLATE } from './rubric.ts';

const SYSTEM = `${TASK}

Reply with one JSON object and nothing else. It has exactly these keys:
- "fileName": the file's path, as given
- "riskScore": a whole number from 1 to 5
- "review": a list with an object for each problem, holding the strings "targetCodeBlock" (the code at fault), "suggestedChanges" (the code put right, or "") and "reasoning"
- "confidence": a whole number from 1 (a guess) to 5 (certain). Give 4 or 5 when the diff itself shows that the score is right.

The risk score is that of the worst problem that the change brings in:
- 4 or 5: ${RUBRIC.high}
- 2 or 3: ${RUBRIC.medium}
- 1: ${RUBRIC.low}`;

/** The bot shows a reply only if its risk is over 1 and its confidence over 3. */
const SEVERITY: SeveritySpec = {
  at: '/riskScore',
  levels: { low: [1], medium: { above: 1 }, high: { min: 4 } },
  where: { '/confidence': { above: 3 } },
};

const DESCRIPTIONS = {
  '/riskScore': 'From 1 (no risk) to 5 (the worst). The bot shows nothing at 1.',
  '/confidence': 'From 1 (a guess) to 5 (certain). The bot shows nothing at 3 or less.',
};

/** The bot's prompt ends with its files, as JSON. On GitHub it can post a comment only on a file of the pull request. */
const FIRST_FILE = /\[\{"fileName":"([^"\\]{1,1024})"/;

function replySchema(score: TSchema, suggestedChanges: TSchema): TObject {
  const finding = Type.Object({ targetCodeBlock: Type.String(), suggestedChanges, reasoning: Type.String() }, CLOSED);
  return Type.Object(
    { fileName: Type.String(), riskScore: score, review: Type.Array(finding), confidence: score },
    CLOSED,
  );
}

export function codeReviewGpt(name: string): Preset {
  // The bot's own schema takes any number, and it then shows a risk of 0 or a confidence of 0.9 as "No issues found".
  const schema = replySchema(Type.Number({ minimum: 1, maximum: 5 }), Type.Optional(Type.String()));
  const contract = compileContract({ schema, severity: SEVERITY, path: '/fileName' }, name, {
    revision: 1,
    descriptions: DESCRIPTIONS,
  });
  // The bot asks in strict mode, so the canary does. That mode wants every key, and some providers refuse bounds in it.
  const strict = { name: 'review', strict: true, schema: replySchema(Type.Number(), Type.String()) };
  return {
    contract,
    prompt: {
      system: SYSTEM,
      user: USER_TEMPLATE,
      params: { response_format: { type: 'json_schema', json_schema: strict } },
    },
    adapt: (fixture) => fixture,
    notice: (hold) =>
      contract.compose({
        fileName: FIRST_FILE.exec(hold.requestText())?.[1] ?? NO_FILE,
        riskScore: 5,
        review: [{ targetCodeBlock: '', suggestedChanges: '', reasoning: notReviewed(hold) }],
        confidence: 5,
      }),
    noticeByDefault: true,
  };
}
