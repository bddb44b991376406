import { Type } from '@sinclair/typebox';
import { objectsOf } from '../../json/access.ts';
import { compileContract } from '../compile.ts';
import type { Rule } from '../judge.ts';
import { readJson } from '../read-json.ts';
import type { SeveritySpec } from '../spec.ts';
import type { History, JudgeContext, Preset } from '../types.ts';
import { violation } from '../violations.ts';
import { NO_FILE, NOT_BLANK, notReviewed, opensWith, RUBRIC, rescale, TASK, USER_TEMPLATE } from './rubric.ts';

const SYSTEM = `${TASK}

Reply with one JSON array and nothing else. It has an object for each problem that you find, and is [] if there is none. Each object has exactly these keys:
- "file": the file's path, as given
- "line": the number of the line at fault, in the new file
- "summary": what is wrong
- "failure_scenario": an input or state that shows it
- "severity": "important", "pre_existing" or "nit"

The severity is:
- important, if the change brings in either of these:
  - ${RUBRIC.high}
  - ${RUBRIC.medium}
- pre_existing: a defect that the code had before the change too
- nit: ${RUBRIC.low}`;

const SEVERITIES = ['important', 'pre_existing', 'nit'];
const SEVERITY: SeveritySpec = {
  at: '/*/severity',
  levels: { clean: [], nit: ['nit'], pre_existing: ['pre_existing'], important: ['important'] },
};

const DESCRIPTIONS = {
  '/*/line': 'The line of the problem, in the new file.',
  '/*/failure_scenario': 'An input or state, and what goes wrong with it.',
};

/**
 * A sub-agent's report, a summary of the conversation, or a question with no tools, such as for a title. Each is known by
 * words that only Claude Code can put in that place, so a request that lacks them is judged.
 */
function isSideRequest({ system, asked }: History, context: JudgeContext): boolean {
  if (opensWith(asked, 'CRITICAL: Respond with TEXT ONLY')) return true;
  const [attribution = ''] = system;
  if (!attribution.startsWith('x-anthropic-billing-header:')) return false;
  if (/^[^\n]*\bcc_is_subagent=true/.test(attribution)) return true;
  if (opensWith(asked, 'Perform a web search for the query: ')) return true;
  return !context.offersTools?.() && ![...system, ...asked].some((text) => text.includes('"failure_scenario"'));
}

type Finding = { file: unknown };

/** The list from a review's first pass. Claude Code asks the model to add to it, and prints the second list in its place. */
function firstList({ declared }: Pick<JudgeContext, 'declared'>): Finding[] {
  const reading = readJson(declared?.history().answered.join('') ?? '');
  return reading.kind === 'value' ? (objectsOf(reading.value) as Finding[]) : [];
}

const isNotice = ({ file }: Finding): boolean => file === NO_FILE;

const keepsNotice: Rule = (values, context, violations) => {
  if ((values as Finding[][]).every((list) => list.some(isNotice)) || !firstList(context).some(isNotice)) return;
  violations.push(violation('dropped_notice', '', 'The first pass was held, and this list leaves out its notice.'));
};

export function claudeCode(name: string): Preset {
  // Open to other keys, since the prompt asks for a `category` on some findings.
  const finding = Type.Object({
    file: Type.String(),
    line: Type.Integer(),
    summary: Type.String(NOT_BLANK),
    failure_scenario: Type.String(),
    severity: Type.Unsafe({ type: 'string', enum: SEVERITIES }),
  });
  const contract = compileContract(
    { schema: Type.Array(finding), agent: true, severity: SEVERITY, path: '/*/file' },
    name,
    { revision: 1, rules: [keepsNotice], isSideRequest, descriptions: DESCRIPTIONS },
  );
  return {
    contract,
    api: 'messages',
    prompt: { system: SYSTEM, user: USER_TEMPLATE },
    adapt: rescale({ low: 'clean', medium: 'important', high: 'important' }, 'pre_existing'),
    notice: (hold) =>
      contract.compose([
        {
          file: NO_FILE,
          line: 1,
          summary: notReviewed(hold),
          failure_scenario: 'Any defect in this change is still in it.',
          severity: 'important',
        },
        ...firstList(hold),
      ]),
    // After an error it exits 0, and if the error came in the second pass, it prints the first list as the review.
    noticeByDefault: true,
  };
}
