import { expect } from 'vitest';
import { type clientOf, SQL_INJECTION } from '../support/gateway.ts';

/** What a client makes of a reply. */
interface Said {
  text: string;
  calls: { id: string; name: string; arguments: unknown }[];
}

/** An API as its clients see it, written without the gateway's own protocols. */
export interface Dialect {
  name: 'chat' | 'responses' | 'messages';
  path: string;
  /** How its SDK sends a key. */
  key(key: string): Record<string, string>;
  /** The fields that hold a conversation. */
  body(turns: object[]): object;
  tool(name: string, schema: object): object;
  /** The fields that ask for a reply under a JSON Schema. */
  format(schema: object): object;
  /** The turns that tell of a call and its result. */
  ran(call: Said['calls'][number], result: string): object[];
  whole(reply: any): Said;
  /** From deltas alone. Undefined unless the stream has its normal end. */
  streamed(events: any[], text: string): Said | undefined;
  /** An error's body, but for `error`. */
  envelope: object;
}

const joined = (pieces: unknown[]) => pieces.map((piece) => piece ?? '').join('');
const ofType = (list: any[], type: string) => list.filter((each) => each.type === type);
const bearer = (key: string) => ({ authorization: `Bearer ${key}` });

const chatSaid = (message: any): Said => ({
  text: message.content ?? '',
  calls: (message.tool_calls ?? []).map(({ id, function: { name, arguments: json } }: any) => ({
    id,
    name,
    arguments: JSON.parse(json),
  })),
});

const chat: Dialect = {
  name: 'chat',
  path: '/chat/completions',
  key: bearer,
  body: (messages) => ({ messages }),
  tool: (name, parameters) => ({ type: 'function', function: { name, parameters } }),
  format: (schema) => ({ response_format: { type: 'json_schema', json_schema: { name: 'reply', schema } } }),
  ran: ({ id, name, arguments: value }, content) => [
    { role: 'assistant', tool_calls: [{ id, type: 'function', function: { name, arguments: JSON.stringify(value) } }] },
    { role: 'tool', tool_call_id: id, content },
  ],
  whole: ({ choices }) => chatSaid(choices[0].message),
  streamed(events, text) {
    if (!text.endsWith('data: [DONE]\n\n')) return undefined;
    const deltas = events.flatMap(({ choices }) => choices.map(({ delta }: any) => delta));
    const content = joined(deltas.map((delta) => delta.content));
    return chatSaid({ content, tool_calls: deltas.flatMap((delta) => delta.tool_calls ?? []) });
  },
  envelope: {},
};

const responses: Dialect = {
  name: 'responses',
  path: '/responses',
  key: bearer,
  body: (input) => ({ input }),
  tool: (name, parameters) => ({ type: 'function', name, parameters }),
  format: (schema) => ({ text: { format: { type: 'json_schema', name: 'reply', schema } } }),
  ran: ({ id, name, arguments: value }, output) => [
    { type: 'function_call', call_id: id, name, arguments: JSON.stringify(value) },
    { type: 'function_call_output', call_id: id, output },
  ],
  whole: ({ output }) => ({
    text: joined(ofType(output, 'message').flatMap(({ content }) => content.map(({ text }: any) => text))),
    calls: ofType(output, 'function_call').map((item) => ({
      id: item.call_id,
      name: item.name,
      arguments: JSON.parse(item.arguments),
    })),
  }),
  streamed(events) {
    if (events.at(-1).type !== 'response.completed') return undefined;
    const deltas = (type: string, index?: number) =>
      joined(
        ofType(events, type).map((event) => ((index ?? event.output_index) === event.output_index ? event.delta : '')),
      );
    const begun = ofType(events, 'response.output_item.added').filter(({ item }) => item.type === 'function_call');
    return {
      text: deltas('response.output_text.delta'),
      calls: begun.map(({ item, output_index }) => ({
        id: item.call_id,
        name: item.name,
        arguments: JSON.parse(deltas('response.function_call_arguments.delta', output_index)),
      })),
    };
  },
  envelope: {},
};

const messages: Dialect = {
  name: 'messages',
  path: '/messages',
  key: (key) => ({ 'x-api-key': key, 'anthropic-version': '2023-06-01' }),
  body: (turns) => ({ messages: turns, max_tokens: 4096 }),
  tool: (name, input_schema) => ({ name, input_schema }),
  format: (schema) => ({ output_config: { format: { type: 'json_schema', schema } } }),
  ran: ({ id, name, arguments: input }, content) => [
    { role: 'assistant', content: [{ type: 'tool_use', id, name, input }] },
    { role: 'user', content: [{ type: 'tool_result', tool_use_id: id, content }] },
  ],
  whole: ({ content }) => ({
    text: joined(ofType(content, 'text').map(({ text }) => text)),
    calls: ofType(content, 'tool_use').map(({ id, name, input }) => ({ id, name, arguments: input })),
  }),
  streamed(events) {
    if (events.at(-1).type !== 'message_stop') return undefined;
    const deltas = ofType(events, 'content_block_delta');
    const begun = ofType(events, 'content_block_start').filter((event) => event.content_block.type === 'tool_use');
    return {
      text: joined(deltas.map(({ delta }) => delta.text)),
      calls: begun.map(({ index, content_block: { id, name } }) => ({
        id,
        name,
        arguments: JSON.parse(joined(deltas.map((event) => (event.index === index ? event.delta.partial_json : '')))),
      })),
    };
  },
  envelope: { type: 'error' },
};

export const DIALECTS = [chat, responses, messages];

export const eventsOf = (stream: string) =>
  [...stream.matchAll(/^data: (\{.*)$/gm)].map(([, data]) => JSON.parse(data as string));

let serial = 0;
/** A conversation's first turn, which no earlier one equals. */
export const opening = (content = SQL_INJECTION) => ({ role: 'user', content: `${content}\n+// ${serial++}` });

/** Posts to a route in one API. `said` is undefined unless the client got a whole reply. */
export function speak(gateway: Pick<ReturnType<typeof clientOf>, 'send'>, dialect: Dialect, key = 'unused') {
  return async (route: string, turns: object[] = [opening()], more: Record<string, unknown> = {}) => {
    const body = { model: 'any', ...dialect.body(turns), ...more };
    const response = await gateway.send('POST', `/routes/${route}/v1${dialect.path}`, body, dialect.key(key));
    const header = (name: string) => response.headers.get(`x-canarygate-${name}`);
    let said: Said | undefined;
    if (response.status === 200 && more.stream) {
      expect(response.headers.get('content-type')).toContain('text/event-stream');
      said = dialect.streamed(eventsOf(response.text), response.text);
    } else if (response.status === 200) said = dialect.whole(response.body);
    return { ...response, said, model: header('model'), queueId: header('queue-id') };
  };
}
