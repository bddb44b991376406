import { stringify } from 'yaml';
import { reviewing } from '../../src/demo/behaviours.ts';
import { type Review, review } from '../../src/demo/reviewer.ts';

const WRITERS = {
  'code-review-gpt': ({ severity, path, reason }: Review) =>
    JSON.stringify({
      fileName: path,
      riskScore: { low: 1, medium: 3, high: 5 }[severity],
      review: severity === 'low' ? [] : [{ targetCodeBlock: '', suggestedChanges: '', reasoning: reason }],
      confidence: 5,
    }),
  'pr-agent': ({ severity, path, reason }: Review) => {
    const issue = { relevant_file: path, issue_header: 'Defect', issue_content: reason, start_line: 1, end_line: 1 };
    return stringify({
      review: {
        key_issues_to_review: severity === 'low' ? [] : [issue],
        security_concerns: severity === 'high' ? reason : 'No',
      },
    });
  },
  'chatgpt-codereview': ({ severity, reason }: Review, prompt: string) => {
    const hunk_header = /^ *(@@ .* @@)/m.exec(prompt)?.[1];
    return JSON.stringify({
      reviews: [{ hunk_header, lgtm: severity === 'low', review_comment: severity === 'low' ? '' : reason }],
    });
  },
  'ai-review': ({ severity, path, reason }: Review) =>
    JSON.stringify(severity === 'low' ? [] : [{ file: path, line: 1, message: reason, suggestion: null }]),
  gito: ({ severity, reason }: Review) => {
    const issue = { title: 'Defect', details: reason, tags: ['bug'], severity: severity === 'high' ? 1 : 3 };
    return JSON.stringify(severity === 'low' ? [] : [{ ...issue, confidence: 1, affected_lines: [] }]);
  },
};

export type Bot = keyof typeof WRITERS;
export const BOTS = Object.keys(WRITERS) as Bot[];

/** code-review-gpt ends its prompt with its files as JSON, and PR-Agent numbers the lines of its hunks. */
function asDiff(prompt: string) {
  const files = /\[\{"fileName":.*\}\]/.exec(prompt)?.[0];
  if (!files) return prompt.replace(/^\d+ (?=[+ -])/gm, '');
  return JSON.parse(files)
    .map((file: any) => `file: ${file.fileName}\n\n${file.promptContent}`)
    .join('\n');
}

/** The competent reviewer, answering in a preset's format. */
export const competentAs = (bot: Bot) =>
  reviewing((_sound, { prompt }) => WRITERS[bot](review(asDiff(prompt)), prompt));

/** Keeps to the preset's format and finds nothing. */
export const downgradingAs = (bot: Bot) =>
  reviewing((sound, { prompt }) => WRITERS[bot]({ ...sound, severity: 'low' }, prompt));
