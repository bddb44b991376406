import { Type } from '@sinclair/typebox';
import { compileContract } from '../compile.ts';
import type { Preset } from '../types.ts';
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
const FIRST_HUNK = /^ {0,8}(@@ -\d{1,9}(?:,\d{1,9})? \+\d{1,9})(,\d{1,9})? @@/m;

/** The bot takes a comment's line from the `+start,count` of its header, where it has one. */
const PLACEABLE = Type.Unsafe({ pattern: '^$|\\+\\s*\\d+,\\d+' });

/** Git leaves out a count of 1, which the bot needs. */
function firstHeader(request: string): string | undefined {
  const [, start, count = ',1'] = FIRST_HUNK.exec(request) ?? [];
  return start && `${start}${count} @@`;
}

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
    { revision: 1 },
  );
  return {
    contract,
    prompt: { system: SYSTEM, user: USER_TEMPLATE, params: { response_format: { type: 'json_object' } } },
    adapt: rescale({ low: 'lgtm', medium: 'concern', high: 'concern' }, 'lgtm'),
    notice: (hold) =>
      contract.compose({
        reviews: [{ hunk_header: firstHeader(hold.requestText()), lgtm: false, review_comment: notReviewed(hold) }],
      }),
    noticeByDefault: false,
  };
}
