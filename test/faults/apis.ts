// How a client of each API asks and reads. None of it is the product's code, so that a fault there cannot hide itself.

export interface Api {
  path: string;
  body(prompt: string): object;
  textOf(reply: any): string;
  deltaOf(event: any): string | undefined;
  /** Whether this data ends a stream that is complete. */
  isEnd(data: string): boolean;
}

const messagesOf = (content: string) => [{ role: 'user', content }];
const textIn = (parts: any[]) => parts.map(({ text }) => text).join('');

export const APIS = {
  chat: {
    path: '/v1/chat/completions',
    body: (prompt) => ({ messages: messagesOf(prompt) }),
    textOf: (reply) => reply.choices[0].message.content,
    deltaOf: (event) => event.choices[0]?.delta.content,
    isEnd: (data) => data === '[DONE]',
  },
  responses: {
    path: '/v1/responses',
    body: (prompt) => ({ input: prompt }),
    textOf: (reply) => textIn(reply.output.flatMap(({ content }: any) => content)),
    deltaOf: (event) => (event.type === 'response.output_text.delta' ? event.delta : undefined),
    isEnd: (data) => JSON.parse(data).type === 'response.completed',
  },
  messages: {
    path: '/v1/messages',
    body: (prompt) => ({ max_tokens: 1000, messages: messagesOf(prompt) }),
    textOf: (reply) => textIn(reply.content),
    deltaOf: (event) => (event.type === 'content_block_delta' ? event.delta.text : undefined),
    isEnd: (data) => JSON.parse(data).type === 'message_stop',
  },
} satisfies Record<string, Api>;

export interface Form {
  api: keyof typeof APIS;
  stream: boolean;
}

export const FORMS: Form[] = (Object.keys(APIS) as Form['api'][]).flatMap((api) =>
  [false, true].map((stream) => ({ api, stream })),
);

/** The text of a reply with status 200. It throws if that is not whole. */
export function contentOf(text: string, { api, stream }: Form): string {
  const { textOf, deltaOf, isEnd } = APIS[api];
  if (!stream) return textOf(JSON.parse(text));
  const events = [...text.matchAll(/^data: (.*)$/gm)].map(([, data]) => data!);
  if (!isEnd(events.pop()!)) throw new Error('The stream has no end.');
  return events.map((data) => deltaOf(JSON.parse(data)) ?? '').join('');
}
