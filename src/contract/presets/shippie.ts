import { Type } from '@sinclair/typebox';
import { compileContract } from '../compile.ts';
import type { SeveritySpec } from '../spec.ts';
import type { History, Preset } from '../types.ts';
import { NOT_BLANK, notReviewed, opensWith, RUBRIC, rescale, TASK, USER_TEMPLATE } from './rubric.ts';

const TOOL = 'suggest_change';

const SYSTEM = `${TASK}

Call the tool ${TOOL} once for each of these that the change brings in, and do it in this reply:
- ${RUBRIC.high}
- ${RUBRIC.medium}

For ${RUBRIC.low}, call no tool, and say in one sentence that the change is sound.`;

const SEVERITY: SeveritySpec = { at: '', levels: { clean: [], finding: 'any' } };

const DESCRIPTIONS = {
  '/startLine': 'The first line of the problem, in the new file.',
  '/endLine': 'The last line of the problem, in the new file.',
};

/** A summary of the conversation, or a sub-agent's report. A sub-agent has the reviewer's system prompt, and a task of its own. */
function isSideRequest({ system, asked }: History): boolean {
  if (opensWith(system, 'You are a context summarization assistant')) return true;
  const reviews = asked.some((text) => text.includes(TOOL) || text.startsWith('<compaction '));
  return asked.length > 0 && !reviews && opensWith(system, 'You are running in headless mode');
}

export function shippie(name: string): Preset {
  const schema = Type.Object({
    filePath: Type.String(NOT_BLANK),
    comment: Type.String(NOT_BLANK),
    startLine: Type.Optional(Type.Number()),
    endLine: Type.Optional(Type.Number()),
  });
  const contract = compileContract(
    { schema, agent: true, tool: TOOL, optional: true, severity: SEVERITY, path: '/filePath' },
    name,
    { revision: 1, isSideRequest, descriptions: DESCRIPTIONS },
  );
  const about = { name: TOOL, description: 'Reports one problem in the change.' };
  const properties = { ...schema.properties, filePath: Type.String(), comment: Type.String() };
  const parameters = JSON.parse(JSON.stringify(Type.Object(properties)));
  return {
    contract,
    api: 'responses',
    prompt: {
      system: SYSTEM,
      user: USER_TEMPLATE,
      paramsByApi: {
        chat: { tools: [{ type: 'function', function: { ...about, parameters } }] },
        responses: { tools: [{ type: 'function', ...about, parameters, strict: false }] },
        messages: { tools: [{ ...about, input_schema: parameters }] },
      },
    },
    adapt: rescale({ low: 'clean', medium: 'finding', high: 'finding' }, 'clean'),
    // The final message is posted as the review's summary. After a call, the agent would go on, and end with its own.
    notice: (hold) => contract.compose(notReviewed(hold)),
    noticeByDefault: false,
  };
}
