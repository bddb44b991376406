import type { Play } from '../support/upstream.ts';

export const USAGE = { input_tokens: 10, output_tokens: 5 };

export const text = (said: string) => ({ type: 'text', text: said });
export const toolUse = (input: unknown, id = 'toolu_1', name = 'report') => ({ type: 'tool_use', id, name, input });
export const THINKING = { type: 'thinking', thinking: 'The id is not escaped.', signature: 'c2lnbmVk' };
export const SEARCH = [
  { type: 'server_tool_use', id: 'srvtoolu_1', name: 'web_search', input: { query: 'CVE' } },
  { type: 'web_search_tool_result', tool_use_id: 'srvtoolu_1', content: [{ encrypted_content: 'abc' }] },
];

export const message = (content: unknown[], more: object = {}) => ({
  id: 'msg_1',
  type: 'message',
  role: 'assistant',
  model: 'm',
  content,
  stop_reason: content.some((block: any) => block.type === 'tool_use') ? 'tool_use' : 'end_turn',
  stop_sequence: null,
  usage: USAGE,
  ...more,
});

export const event = (type: string, fields: object = {}) =>
  `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;
export const START = event('message_start', { message: message([], { stop_reason: null }) });
export const STOP = event('message_stop');
export const opens = (index: number, content_block: object) => event('content_block_start', { index, content_block });
export const adds = (index: number, delta: object) => event('content_block_delta', { index, delta });
export const says = (said: string, index = 0) => adds(index, { type: 'text_delta', text: said });
export const ends = (stop_reason: unknown, more: object = {}) =>
  event('message_delta', { delta: { stop_reason, ...more }, usage: { output_tokens: 5 } });

const halves = (whole: string) => [whole.slice(0, whole.length >> 1), whole.slice(whole.length >> 1)];

function blockEvents(block: any, index: number): string[] {
  const pieces = (type: string, key: string, whole: string) =>
    halves(whole).map((half) => adds(index, { type, [key]: half }));
  if (block.type === 'text') {
    const cited = (block.citations ?? []).map((citation: object) => adds(index, { type: 'citations_delta', citation }));
    return [opens(index, text('')), ...cited, ...pieces('text_delta', 'text', block.text)];
  }
  if (block.type === 'thinking') {
    const signed = adds(index, { type: 'signature_delta', signature: block.signature });
    return [
      opens(index, { ...block, thinking: '', signature: '' }),
      ...pieces('thinking_delta', 'thinking', block.thinking),
      signed,
    ];
  }
  if (block.type === 'compaction')
    return [
      opens(index, { ...block, content: null }),
      adds(index, { type: 'compaction_delta', content: block.content }),
    ];
  if (!block.input) return [opens(index, block)];
  return [
    opens(index, { ...block, input: {} }),
    ...pieces('input_json_delta', 'partial_json', JSON.stringify(block.input)),
  ];
}

/** A message as Anthropic streams it. */
export function eventsOf({ content, stop_reason, stop_sequence, stop_details, container, usage }: any): string[] {
  return [
    event('message_start', { message: message([], { stop_reason: null, usage: { ...usage, output_tokens: 1 } }) }),
    event('ping'),
    ...content.flatMap((block: object, index: number) => [
      ...blockEvents(block, index),
      event('content_block_stop', { index }),
    ]),
    event('message_delta', {
      delta: { stop_reason, stop_sequence, stop_details, container },
      usage: { output_tokens: usage.output_tokens },
    }),
    STOP,
  ];
}

/** Answers with a message, streamed if the request asks for that. */
export const answering =
  (content: unknown[], more?: object) =>
  ({ body }: { body: any }): Play =>
    body.stream ? { sse: eventsOf(message(content, more)) } : { body: message(content, more) };
