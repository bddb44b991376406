import { membersOf, objectsOf } from '../../json/access.ts';
import { isObject } from '../../json/object.ts';
import { textsOf } from '../content.ts';
import { answerBefore, type Declarations, earlierCall, formatSchema } from '../declarations.ts';

type Message = Record<string, unknown>;

/** A tool's result comes in a user's message too, at times with the agent's own reminders beside it. */
const isFromUser = ({ role, content }: Message): boolean =>
  role === 'user' && !objectsOf(content).some(({ type }) => type === 'tool_result');

export const messagesDeclarations: Declarations = {
  fields: ['output_config', 'output_format', 'tools', 'tool_choice'],

  output(request) {
    const { type, schema } = membersOf(
      membersOf(request.field('output_config')).format ?? request.field('output_format'),
    );
    return formatSchema(type, schema);
  },

  forced(request) {
    const { type, name } = membersOf(request.field('tool_choice'));
    if (type === 'any') return 'any';
    return type === 'tool' ? [name] : [];
  },

  tools: (request) =>
    objectsOf(request.field('tools')).map(({ name, input_schema: schema }) => ({
      name,
      schema: isObject(schema) ? schema : undefined,
    })),

  hidesTools: (request) => objectsOf(request.field('mcp_servers')).length > 0,

  history(request) {
    const messages = objectsOf(request.field('messages'));
    const last = messages.findLastIndex(isFromUser);
    const blocks = messages.slice(last + 1).flatMap(({ content }) => objectsOf(content));
    const failed = new Set(blocks.filter((block) => block.is_error === true).map((block) => block.tool_use_id));
    const calls = blocks.filter(({ type, id }) => type === 'tool_use' && !failed.has(id));
    return {
      system: textsOf(request.field('system')),
      asked: textsOf(messages.findLast(({ role }) => role === 'user')?.content),
      answered: answerBefore(messages, last),
      calls: calls.map(({ id, name, input }) => earlierCall(id, name, input)),
    };
  },
};
