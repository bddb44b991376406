import { Type } from '@sinclair/typebox';
import { compileContract } from '../compile.ts';
import type { Rule } from '../judge.ts';
import type { Preset } from '../types.ts';
import { quote, violation } from '../violations.ts';
import { CLOSED, NOT_BLANK, notReviewed, RUBRIC, rescale, TASK, USER_TEMPLATE } from './rubric.ts';

const SYSTEM = `${TASK}

Reply with one JSON object and nothing else. Its only key, "reviews", is a list with an object for each hunk, which has exactly these keys:
- "hunk_header": the hunk's @@ line
- "lgtm": true or false
- "review_comment": what is wrong, or "" if nothing is

"lgtm" is false when the hunk brings in either of these:
- ${RUBRIC.high}
- ${RUBRIC.medium}

It is true for ${RUBRIC.low}.`;

/** At the start of a line, which the example in the bot's prompt is not. */
const HUNK = /^ {0,8}(@@ -\d{1,9}(?:,\d{1,9})? \+(\d{1,9}))(?:,(\d{1,9}))? @@/gm;

/** The bot takes a comment's line from the `+start,count` of its header. */
const PLACEABLE = Type.Unsafe({ pattern: '^$|\\+\\s*\\d+,\\d+' });

interface Hunk {
  header: string;
  first: number;
  last: number;
}

/** The hunks that have a line to comment on. Git leaves out a count of 1, which the bot needs. */
function hunksOf(request: string): Hunk[] {
  return [...request.matchAll(HUNK)]
    .map(([, lead, start, count = '1']) => ({
      header: `${lead},${count} @@`,
      first: Number(start),
      last: Number(start) + Number(count) - 1,
    }))
    .filter(({ first, last }) => last >= first);
}

type Reply = { reviews: { hunk_header?: string | null; lgtm: boolean }[] };

const HEADER = '/reviews/*/hunk_header';

/** The bot posts all its comments in one call, which GitHub refuses if one has no line, or a line outside the diff. */
const placementRule: Rule = (values, context, violations) => {
  const concerns = (values as Reply[]).flatMap(({ reviews }) => reviews.filter(({ lgtm }) => !lgtm));
  if (concerns.length === 0 || context.skipGrounding) return;
  const hunks = hunksOf(context.requestText());
  for (const header of new Set(concerns.map((concern) => concern.hunk_header))) {
    const [, start, count] = /\+\s*(\d+),(\d+)/.exec(header ?? '') ?? [];
    const line = Number(start) + Number(count) - 1;
    if (header && (hunks.length === 0 || hunks.some(({ first, last }) => line >= first && line <= last))) continue;
    violations.push(
      header
        ? violation('ungrounded', HEADER, `${quote(header)} ends on line ${line}, which is not in the diff.`)
        : violation('missing', HEADER, 'A concern has no hunk_header, so the bot cannot post it.'),
    );
    return;
  }
};

const DESCRIPTIONS = {
  [HEADER]: 'The @@ line of the hunk, with both counts, such as @@ -3,2 +3,4 @@. A concern needs one.',
  '/reviews/*/lgtm': 'False for a concern. The bot shows no comment where this is true.',
};

export function chatGptCodeReview(name: string): Preset {
  const hunk = Type.Object(
    {
      hunk_header: Type.Optional(Type.Union([Type.String(), Type.Null()])),
      lgtm: Type.Boolean(),
      review_comment: Type.Optional(Type.String()),
    },
    {
      ...CLOSED,
      // The bot drops a concern that has no comment or that it cannot place, and then posts LGTM.
      if: Type.Object({ lgtm: Type.Literal(true) }),
      else: Type.Object({ hunk_header: Type.Optional(PLACEABLE), review_comment: Type.String(NOT_BLANK) }),
    },
  );
  const contract = compileContract(
    {
      schema: Type.Object({ reviews: Type.Array(hunk) }, CLOSED),
      severity: { at: '/reviews/*/lgtm', levels: { lgtm: [true], concern: [false] } },
    },
    name,
    { revision: 1, rules: [placementRule], descriptions: DESCRIPTIONS },
  );
  return {
    contract,
    prompt: { system: SYSTEM, user: USER_TEMPLATE, params: { response_format: { type: 'json_object' } } },
    adapt: rescale({ low: 'lgtm', medium: 'concern', high: 'concern' }, 'lgtm'),
    notice: (hold) =>
      contract.compose({
        reviews: [
          { hunk_header: hunksOf(hold.requestText())[0]?.header, lgtm: false, review_comment: notReviewed(hold) },
        ],
      }),
    noticeByDefault: false,
  };
}
