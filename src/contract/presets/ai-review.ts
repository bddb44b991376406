import { Type } from '@sinclair/typebox';
import { compileContract } from '../compile.ts';
import type { Rule } from '../judge.ts';
import type { Preset } from '../types.ts';
import { quote, violation } from '../violations.ts';
import { CLOSED, NO_FILE, NOT_BLANK, notReviewed, RUBRIC, rescale, TASK, USER_TEMPLATE } from './rubric.ts';

const SYSTEM = `${TASK}

Reply with one JSON array and nothing else. It has an object for each of these that the change brings in:
- ${RUBRIC.high}
- ${RUBRIC.medium}

For ${RUBRIC.low}, it is []. Each object has exactly these keys:
- "file": the file's path, as given
- "line": the number of the line, in the new file
- "message": what is wrong
- "suggestion": the line put right, or null`;

/** The bot's heading above each diff, or the first line of the canary's message. */
const FILE_HEADING = /^(?:# File|file): (.+)$/gm;

const filesOf = (request: string): string[] => [...request.matchAll(FILE_HEADING)].map((match) => match[1] as string);

/** The form in which the bot compares paths. */
const normalize = (path: string): string =>
  path
    .trim()
    .replaceAll('\\', '/')
    .replace(/^[./]*(?:[ab]\/)?/, '');

/** The bot discards a comment on any file but the one under review, even on a shorter form of its path. */
const fileRule: Rule = (values, context, violations) => {
  const comments = (values as { file: string }[][]).flat();
  if (comments.length === 0 || context.skipGrounding) return;
  const files = new Set(filesOf(context.requestText()).map(normalize));
  const stray = comments.find(({ file }) => !files.has(normalize(file)));
  if (stray) violations.push(violation('ungrounded', '/*/file', `${quote(stray.file)} is not the file under review.`));
};

const DESCRIPTIONS = {
  '/*/file': 'The path after "# File:" in the request.',
  '/*/line': 'The line to comment on, in the new file.',
};

export function aiReview(name: string): Preset {
  const comment = Type.Object(
    {
      file: Type.String(NOT_BLANK),
      line: Type.Integer({ minimum: 1 }),
      message: Type.String(NOT_BLANK),
      suggestion: Type.Optional(Type.Union([Type.String(), Type.Null()])),
    },
    CLOSED,
  );
  const contract = compileContract(
    { schema: Type.Array(comment), severity: { at: '/*', levels: { clean: [], finding: 'any' } }, path: '/*/file' },
    name,
    { revision: 1, rules: [fileRule], descriptions: DESCRIPTIONS },
  );
  return {
    contract,
    prompt: { system: SYSTEM, user: USER_TEMPLATE },
    adapt: rescale({ low: 'clean', medium: 'finding', high: 'finding' }, 'clean'),
    notice: (hold) =>
      contract.compose([
        { file: filesOf(hold.requestText()).at(-1) ?? NO_FILE, line: 1, message: notReviewed(hold), suggestion: null },
      ]),
    noticeByDefault: true,
  };
}
