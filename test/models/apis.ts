/** What the tests need to know of an API. Everything else in them is the same for every API. */
export interface Api {
  name: 'chat' | 'responses' | 'messages';
  path: string;
  /** The fields that ask one question, but for `model`, `temperature`, `stream` and the limit. */
  ask(question: string): object;
  /** The field that limits a reply's tokens. */
  limit: string;
  /** How llama.cpp is made to keep its reply within a JSON Schema: by fields of the request, or by flags of the server. */
  constrain(schema: object): { params?: object; flags?: string[] };
  textOf(reply: any): string;
  outputTokensOf(reply: any): number;
  /** The text that one event of a stream adds. */
  deltaOf(event: any): string | undefined;
  /** Whether this event says that the reply is whole. */
  finishes(event: any): boolean;
}

const asMessages = (content: string) => ({ messages: [{ role: 'user', content }] });
const responseFormat = (schema: object) => ({
  params: { response_format: { type: 'json_schema', json_schema: { name: 'reply', schema } } },
});

export const APIS: Api[] = [
  {
    name: 'chat',
    path: '/v1/chat/completions',
    ask: asMessages,
    limit: 'max_tokens',
    constrain: responseFormat,
    textOf: (reply) => reply.choices[0].message.content,
    outputTokensOf: (reply) => reply.usage.completion_tokens,
    deltaOf: (event) => event.choices?.[0]?.delta.content,
    finishes: (event) => event.choices?.[0]?.finish_reason === 'stop',
  },
  {
    name: 'responses',
    path: '/v1/responses',
    ask: (input) => ({ input }),
    limit: 'max_output_tokens',
    // llama.cpp ignores `text.format`, and takes chat's field.
    constrain: responseFormat,
    textOf: (reply) => reply.output[0].content[0].text,
    outputTokensOf: (reply) => reply.usage.output_tokens,
    deltaOf: (event) => (event.type === 'response.output_text.delta' ? event.delta : undefined),
    finishes: (event) => event.type === 'response.completed',
  },
  {
    name: 'messages',
    path: '/v1/messages',
    ask: asMessages,
    limit: 'max_tokens',
    // llama.cpp takes no schema in a request, and the server's own works only without Jinja templates.
    constrain: (schema) => ({ flags: ['--no-jinja', '--json-schema', JSON.stringify(schema)] }),
    textOf: (reply) => reply.content[0].text,
    outputTokensOf: (reply) => reply.usage.output_tokens,
    deltaOf: (event) => event.delta?.text,
    finishes: (event) => event.type === 'message_stop',
  },
];

/** The JSON events of a stream. */
export const eventsOf = (stream: string) =>
  [...stream.matchAll(/^data: (\{.*)$/gm)].map(([, data]) => JSON.parse(data as string));

export const streamedText = (api: Api, stream: string) => eventsOf(stream).map(api.deltaOf).join('');
