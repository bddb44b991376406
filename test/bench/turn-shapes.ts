import { BUILD, completion, events, split } from './replies.ts';

/** One API's forms of an agent's request, and of its model's replies. */
export interface TurnShape {
  path: string;
  /** Portkey's name for a provider that speaks it. */
  provider: string;
  /** `steps` are the calls so far, each with its result. */
  request(system: string, steps: { id: string; result: string }[]): object;
  /** A whole reply that calls a tool. */
  step(id: string): string;
  /** A final answer, streamed in that many chunks. */
  answer(text: string, chunks: number): string;
}

/** It repeats the system text, which names the mock's reply, since Portkey may send the messages first. */
const task = (system: string) => ({ role: 'user', content: `${system} Review the changes on this branch.` });
const INPUT = { command: 'git diff main -- src/orders' };
const ARGUMENTS = JSON.stringify(INPUT);
const USAGE = { input_tokens: 51_234, output_tokens: 500 };
/** About 12 KB of them. */
const TOOLS = Array.from({ length: 12 }, (_, index) => ({
  name: index === 0 ? 'shell' : `tool_${index}`,
  description: 'Runs in the checkout, and gives what it prints. '.repeat(18),
  parameters: { type: 'object', properties: { command: { type: 'string' } }, required: ['command'] },
}));

const named = (all: { type: string; [field: string]: unknown }[]) =>
  all.map((data) => `event: ${data.type}\ndata: ${JSON.stringify(data)}\n\n`).join('');
const chatCall = (id: string) => ({
  role: 'assistant',
  content: null,
  tool_calls: [{ id, type: 'function', function: { name: 'shell', arguments: ARGUMENTS } }],
});
const functionCall = (id: string) => ({ type: 'function_call', call_id: id, name: 'shell', arguments: ARGUMENTS });
const toolUse = (id: string) => ({ type: 'tool_use', id, name: 'shell', input: INPUT });
const response = (status: string, output: object[]) => ({
  id: 'resp_mock',
  object: 'response',
  created_at: 1,
  model: BUILD.model,
  status,
  output,
  usage: output.length > 0 ? USAGE : null,
});
const message = (content: object[], stop_reason: string | null) => ({
  id: 'msg_mock',
  type: 'message',
  role: 'assistant',
  model: BUILD.model,
  content,
  stop_reason,
  usage: USAGE,
});

export const TURN_SHAPES: Record<string, TurnShape> = {
  chat: {
    path: '/v1/chat/completions',
    provider: 'openai',
    request: (system, steps) => ({
      messages: [
        { role: 'system', content: system },
        task(system),
        ...steps.flatMap(({ id, result }) => [chatCall(id), { role: 'tool', tool_call_id: id, content: result }]),
      ],
      tools: TOOLS.map((tool) => ({ type: 'function', function: tool })),
    }),
    step: (id) =>
      JSON.stringify({
        ...JSON.parse(completion('')),
        choices: [{ index: 0, message: chatCall(id), finish_reason: 'tool_calls' }],
      }),
    answer: events,
  },
  responses: {
    path: '/v1/responses',
    provider: 'openai',
    request: (instructions, steps) => ({
      instructions,
      input: [
        task(instructions),
        ...steps.flatMap(({ id, result }) => [
          functionCall(id),
          { type: 'function_call_output', call_id: id, output: result },
        ]),
      ],
      tools: TOOLS.map((tool) => ({ type: 'function', ...tool })),
      store: false,
    }),
    step: (id) => JSON.stringify(response('completed', [functionCall(id)])),
    answer(text, chunks) {
      const place = { item_id: 'msg_mock', output_index: 0, content_index: 0 };
      const part = { type: 'output_text', annotations: [], logprobs: [], text };
      const item = { id: place.item_id, type: 'message', status: 'completed', content: [part], role: 'assistant' };
      const all = [
        { type: 'response.created', response: response('in_progress', []) },
        { type: 'response.output_item.added', output_index: 0, item: { ...item, status: 'in_progress', content: [] } },
        { type: 'response.content_part.added', ...place, part: { ...part, text: '' } },
        // OpenAI pads each delta with a random string.
        ...split(text, chunks).map((delta, at) => ({
          type: 'response.output_text.delta',
          ...place,
          delta,
          logprobs: [],
          obfuscation: ((at + 1) * 2654435761).toString(36),
        })),
        { type: 'response.output_text.done', ...place, text, logprobs: [] },
        { type: 'response.content_part.done', ...place, part },
        { type: 'response.output_item.done', output_index: 0, item },
        { type: 'response.completed', response: response('completed', [item]) },
      ];
      return named(all.map((event, sequence_number) => ({ ...event, sequence_number })));
    },
  },
  messages: {
    path: '/v1/messages',
    provider: 'anthropic',
    request: (system, steps) => ({
      system,
      max_tokens: 32_000,
      messages: [
        task(system),
        ...steps.flatMap(({ id, result }) => [
          { role: 'assistant', content: [toolUse(id)] },
          { role: 'user', content: [{ type: 'tool_result', tool_use_id: id, content: result }] },
        ]),
      ],
      tools: TOOLS.map(({ parameters, ...tool }) => ({ ...tool, input_schema: parameters })),
    }),
    step: (id) => JSON.stringify(message([toolUse(id)], 'tool_use')),
    answer: (text, chunks) =>
      named([
        { type: 'message_start', message: message([], null) },
        { type: 'content_block_start', index: 0, content_block: { type: 'text', text: '' } },
        ...split(text, chunks).map((piece) => ({
          type: 'content_block_delta',
          index: 0,
          delta: { type: 'text_delta', text: piece },
        })),
        { type: 'content_block_stop', index: 0 },
        { type: 'message_delta', delta: { stop_reason: 'end_turn', stop_sequence: null }, usage: USAGE },
        { type: 'message_stop' },
      ]),
  },
};
