/** What the tests need to know of an API. Everything else in them is the same for every API. */
export interface Api {
  name: string;
  path: string;
  /** The fields that ask one question, but for `model`, `temperature` and `stream`. */
  ask(question: string, maxTokens: number): object;
  /** The fields with which llama.cpp keeps its reply within a JSON Schema. */
  constrain(schema: object): object;
  textOf(reply: any): string;
  outputTokensOf(reply: any): number;
  /** The text that one event of a stream adds. */
  deltaOf(event: any): string | undefined;
  /** Whether this event says that the reply is whole. */
  finishes(event: any): boolean;
}

export const APIS: Api[] = [
  {
    name: 'Chat Completions',
    path: '/v1/chat/completions',
    ask: (content, max_tokens) => ({ messages: [{ role: 'user', content }], max_tokens }),
    constrain: (schema) => ({ response_format: { type: 'json_schema', json_schema: { name: 'reply', schema } } }),
    textOf: (reply) => reply.choices[0].message.content,
    outputTokensOf: (reply) => reply.usage.completion_tokens,
    deltaOf: (event) => event.choices?.[0]?.delta.content,
    finishes: (event) => event.choices?.[0]?.finish_reason === 'stop',
  },
];

/** The JSON events of a stream. */
export const eventsOf = (stream: string) =>
  [...stream.matchAll(/^data: (\{.*)$/gm)].map(([, data]) => JSON.parse(data as string));

export const streamedText = (api: Api, stream: string) => eventsOf(stream).map(api.deltaOf).join('');
