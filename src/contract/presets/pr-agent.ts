import { type TObject, Type } from '@sinclair/typebox';
import { compileContract } from '../compile.ts';
import type { Scale } from '../severity.ts';
import type { Preset } from '../types.ts';
import { CLOSED, NO_FILE, NOT_BLANK, notReviewed, proseTest, RUBRIC, rescale, TASK, USER_TEMPLATE } from './rubric.ts';

const SYSTEM = `${TASK}

Reply with YAML in this form, and nothing else. Write each text as a block scalar, after |.

review:
  key_issues_to_review:
    - relevant_file: |
        the file's path, as given
      issue_header: |
        a word or two
      issue_content: |
        what is wrong
      start_line: 1
      end_line: 1
  security_concerns: |
    No

List an issue for each of these that the change brings in:
- ${RUBRIC.high}
- ${RUBRIC.medium}

For ${RUBRIC.low}, the list is []. Under security_concerns, describe any security hole, or write No.`;

/** "No", and the longer ways to say it, which the bot would print but which report nothing. */
const NO_CONCERN =
  /^(?:no|none|false|n\/a)[\s.!]*$|^no (?:\w+ )?(?:security (?:concern|issue|risk)|concern|issue|vulnerabilit)/i;
/** What turns such an opening into a report after all. */
const RESERVATION = /\b(?:but|except|however|though|although|besides|other than|apart from|aside from)\b/i;

/** The bot's replies have no severity: what counts is whether they report anything, and where. */
const SCALE: Scale = {
  levels: ['clean', 'issue', 'security'],
  rank(value) {
    const { security_concerns: security, key_issues_to_review: issues } = (value as { review: Record<string, unknown> })
      .review;
    if (typeof security === 'string' && (!NO_CONCERN.test(security.trim()) || RESERVATION.test(security))) return 2;
    return Array.isArray(issues) && issues.length > 0 ? 1 : 0;
  },
};

function replySchema(): TObject {
  // The bot drops an issue whose texts are not strings, or whose lines are not whole numbers.
  const line = Type.Optional(Type.Unsafe({ type: ['integer', 'string'], pattern: '^\\s*\\d+\\s*$' }));
  const issue = Type.Object({
    relevant_file: Type.String(),
    issue_header: Type.String(),
    issue_content: Type.String(NOT_BLANK),
    start_line: line,
    end_line: line,
  });
  // An unquoted No is false to the bot's YAML reader; true means nothing to the bot.
  const notTrue = { not: { const: true } };
  // Open to other keys, since the bot's settings add sections.
  const review = Type.Object({
    key_issues_to_review: Type.Unsafe({
      type: ['array', 'null', 'boolean', 'string'],
      items: issue,
      pattern: '^\\s*(?:[Nn]o|[Nn]one|\\[\\])\\s*$',
      ...notTrue,
    }),
    security_concerns: Type.Optional(Type.Unsafe({ type: ['string', 'boolean'], ...NOT_BLANK, ...notTrue })),
  });
  return Type.Object({ review }, CLOSED);
}

export function prAgent(name: string): Preset {
  const contract = compileContract(
    { schema: replySchema(), format: 'yaml', path: '/review/key_issues_to_review/*/relevant_file' },
    name,
    // The bot's prompt ends by opening a fence, which many models only close.
    { revision: 1, scale: SCALE, promptOpensFence: true },
  );
  return {
    contract,
    prompt: { system: SYSTEM, user: USER_TEMPLATE },
    // A security hole that is listed as an issue has been reported, so no floor is `security`.
    adapt: rescale({ low: 'clean', medium: 'issue', high: 'issue' }, 'clean'),
    notice(hold) {
      const text = notReviewed(hold);
      const issue = {
        relevant_file: NO_FILE,
        issue_header: 'NOT REVIEWED',
        issue_content: text,
        start_line: 1,
        end_line: 1,
      };
      return contract.compose({ review: { key_issues_to_review: [issue], security_concerns: text } });
    },
    noticeByDefault: true,
    isProse: proseTest({
      prose: [
        'type $PRDescription',
        'type $PRCodeSuggestions',
        'type $Labels',
        'type $DocHelper',
        'designed to answer questions about',
        'PR-Changelog-Updater',
        'You are PR-Doc,',
      ],
      review: ['$PRReview', 'key_issues_to_review'],
      subject: "Title: '",
    }),
  };
}
