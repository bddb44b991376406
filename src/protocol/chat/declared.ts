import { listOf, membersOf, objectsOf } from '../../json/access.ts';
import { deeperThan } from '../../json/depth.ts';
import { isObject, parseJson } from '../../json/object.ts';
import { textsOf } from '../content.ts';
import { answerBefore, type Declarations, earlierCall, formatSchema, functionTool, isSystem } from '../declarations.ts';

const MAX_DEPTH = 256;

const nameOf = (tool: unknown): unknown => membersOf(membersOf(tool).function).name;

/** vLLM takes a schema as a string too, whose depth nothing has checked yet. */
function parseSchema(text: string): unknown {
  const schema = parseJson(text);
  return deeperThan(schema, MAX_DEPTH) ? undefined : schema;
}

export const chatDeclarations: Declarations = {
  fields: [
    'response_format',
    'json_schema',
    'guided_json',
    'structured_outputs',
    'tools',
    'tool_choice',
    'functions',
    'function_call',
  ],

  output(request) {
    const { type, json_schema: named, schema } = membersOf(request.field('response_format'));
    // llama.cpp and Fireworks take the schema beside the type, and llama.cpp and vLLM have fields of their own.
    const written =
      request.field('json_schema') ??
      request.field('guided_json') ??
      membersOf(request.field('structured_outputs')).json;
    const own = typeof written === 'string' ? parseSchema(written) : written;
    const given = membersOf(named).schema ?? schema ?? own;
    return formatSchema(isObject(own) ? 'json_schema' : type, given);
  },

  forced(request) {
    const choice = request.field('tool_choice') ?? { function: request.field('function_call') };
    // `any` is Mistral's word.
    if (choice === 'required' || choice === 'any') return 'any';
    const { mode, tools } = membersOf(membersOf(choice).allowed_tools);
    return mode === 'required' ? listOf(tools).map(nameOf) : [nameOf(choice)];
  },

  tools(request) {
    const legacy = objectsOf(request.field('functions')).map((each) => ({ function: each }));
    return [...objectsOf(request.field('tools')), ...legacy].map(({ function: given }) =>
      isObject(given) ? functionTool(given.name, given.parameters) : { name: undefined, schema: undefined },
    );
  },

  history(request) {
    const messages = objectsOf(request.field('messages'));
    const last = messages.findLastIndex(({ role }) => role === 'user');
    const calls = messages
      .slice(last + 1)
      .flatMap(({ function_call: legacy, tool_calls: made }) => (legacy ? [{ function: legacy }] : objectsOf(made)));
    return {
      system: messages.filter(isSystem).flatMap(({ content }) => textsOf(content)),
      asked: textsOf(messages[last]?.content),
      answered: answerBefore(messages, last),
      calls: calls.map((call) => earlierCall(membersOf(call).id, nameOf(call), membersOf(call.function).arguments)),
    };
  },
};
