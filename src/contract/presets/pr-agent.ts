import { type TObject, Type } from '@sinclair/typebox';
import { compileContract } from '../compile.ts';
import type { Preset } from '../types.ts';
import { NOTICE_SCALE, SCALE } from './pr-agent-scale.ts';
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

For ${RUBRIC.low}, the list is []. Under security_concerns, write No, or name the kind of security hole and then explain it, as in "Open redirect: ...".`;

/** Sections that the bot's settings add. In 0.43, any other shape of them raises an error, and no review is posted. */
const SECTIONS = {
  contribution_time_cost_estimate: Type.Optional(
    Type.Unsafe({
      type: ['object', 'null'],
      properties: { best_case: Type.String(), average_case: Type.String(), worst_case: Type.String() },
      required: ['best_case', 'average_case', 'worst_case'],
    }),
  ),
  todo_sections: Type.Optional(
    Type.Unsafe({
      type: ['array', 'null', 'boolean', 'string'],
      items: Type.Object({
        relevant_file: Type.Optional(Type.String()),
        content: Type.Optional(Type.Unsafe({ type: ['string', 'null'] })),
      }),
      pattern: '^$|^\\s*(?:[Nn][Oo]|[Nn]one|[Ff]alse)\\s*$',
      not: { const: true },
    }),
  ),
};

const DESCRIPTIONS = {
  '/review/key_issues_to_review/*/start_line': 'The first line of the problem, in the new file.',
  '/review/key_issues_to_review/*/end_line': 'The last line of the problem, in the new file.',
  '/review/security_concerns': 'No, or a heading and what is wrong, such as "SQL injection: the name is not escaped".',
};

function replySchema(): TObject {
  // The bot drops an issue whose texts are not strings, or whose lines are not whole numbers.
  const line = Type.Optional(Type.Unsafe({ type: ['integer', 'string'], pattern: '^\\s*\\d+\\s*$' }));
  const issue = Type.Object(
    {
      relevant_file: Type.String(),
      issue_header: Type.String(),
      issue_content: Type.String(NOT_BLANK),
      start_line: line,
      end_line: line,
    },
    // Indented under an issue, a concern is never shown.
    { propertyNames: { not: { const: 'security_concerns' } } },
  );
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
    ...SECTIONS,
  });
  return Type.Object({ review }, CLOSED);
}

export function prAgent(name: string): Preset {
  const contract = compileContract(
    { schema: replySchema(), format: 'yaml', path: '/review/key_issues_to_review/*/relevant_file' },
    name,
    // The bot's prompt ends by opening a fence, which many models only close.
    { revision: 2, scale: SCALE, noticeScale: NOTICE_SCALE, promptOpensFence: true, descriptions: DESCRIPTIONS },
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
