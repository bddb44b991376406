import { membersOf, objectsOf } from '../../json/access.ts';
import { textsOf } from '../content.ts';
import {
  answerBefore,
  type Declarations,
  earlierCall,
  formatSchema,
  functionTool,
  isSystem,
  type OfferedTool,
} from '../declarations.ts';

/** The items of a conversation that bring in more tools. */
const ADDS_TOOLS = ['additional_tools', 'tool_search_output'];

function offered(tools: unknown): OfferedTool[] {
  return objectsOf(tools).flatMap((tool) => {
    if (tool.type === 'namespace') return offered(tool.tools);
    return tool.type === 'function' ? functionTool(tool.name, tool.parameters) : { name: tool.name, schema: undefined };
  });
}

const addedBy = (items: unknown): OfferedTool[] =>
  objectsOf(items).flatMap((item) => (ADDS_TOOLS.includes(item.type as string) ? offered(item.tools) : []));

export const responsesDeclarations: Declarations = {
  fields: ['text', 'tools', 'tool_choice'],

  output(request) {
    const { type, schema } = membersOf(membersOf(request.field('text')).format);
    return formatSchema(type, schema);
  },

  forced(request) {
    const choice = request.field('tool_choice');
    if (choice === 'required') return 'any';
    const { type, name, mode, tools } = membersOf(choice);
    if (type === 'function') return [name];
    return mode === 'required' ? offered(tools).map((tool) => tool.name) : [];
  },

  tools: (request) => offered(request.field('tools')),

  // A stored prompt has tools that only the provider sees.
  hidesTools: (request) => Boolean(request.field('prompt')),

  addedTools: [
    // Codex lists all its tools in the first item.
    (request) => addedBy([request.firstItem('input')]),
    (request) => (ADDS_TOOLS.some((type) => request.bytes.includes(type)) ? addedBy(request.field('input')) : []),
  ],

  history(request) {
    const input = request.field('input');
    const items = typeof input === 'string' ? [{ role: 'user', content: input }] : objectsOf(input);
    const last = items.findLastIndex(({ role }) => role === 'user');
    const since: Record<string, unknown>[] = items.slice(last + 1);
    return {
      system: [request.field('instructions'), ...items.filter(isSystem).map(({ content }) => content)].flatMap(textsOf),
      asked: textsOf(items[last]?.content),
      answered: answerBefore(items, last),
      calls: since
        .filter(({ type }) => type === 'function_call')
        .map((call) => earlierCall(call.call_id, call.name, call.arguments)),
      compacts: since.at(-1)?.type === 'compaction_trigger',
    };
  },
};
