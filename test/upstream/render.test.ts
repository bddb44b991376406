import { createOpenAI } from '@ai-sdk/openai';
import { ChatOpenAI } from '@langchain/openai';
import { generateText, jsonSchema, streamText } from 'ai';
import OpenAI from 'openai';
import { afterAll, beforeAll, expect, test } from 'vitest';
import type { Choice } from '../../src/contract/types.ts';
import { renderCompletion } from '../../src/protocol/chat/render.ts';
import { startUpstream, type Upstream } from '../support/upstream.ts';
import { renderStream } from './rig.ts';

const TEXT = '{"reason":"語 🚨\\n"}\n\ndata: [DONE]';
const text: Choice = { content: TEXT, toolCalls: [], refusal: null, finish: 'stop' };
const toolCalls = [{ id: 'a', type: 'function' as const, function: { name: 'report', arguments: '{"n":1}' } }];
const tool: Choice = { content: null, toolCalls, refusal: null, finish: 'tool_calls' };
const logprobs = { content: [{ token: 'a', logprob: -1, bytes: [97], top_logprobs: [] }], refusal: null };
const usage = { prompt_tokens: 3, completion_tokens: 4, total_tokens: 7 };
const completion = (...choices: Choice[]) => ({ id: 'c', created: 1, model: 'm', fingerprint: 'fp', choices, usage });
const messages = [{ role: 'user' as const, content: 'Review this.' }];
let upstream: Upstream;

beforeAll(async () => {
  upstream = await startUpstream();
  const replies = { text: completion(text), tool: completion(tool), both: completion({ ...text, logprobs }, tool) };
  for (const [model, reply] of Object.entries(replies)) {
    upstream.answer(model, ({ body }) =>
      body.stream
        ? { sse: [renderStream(reply, body.stream_options?.include_usage)] }
        : { raw: renderCompletion(reply) },
    );
  }
});
afterAll(() => upstream.close());

test('a reply has only the normalised fields, and a usage even when the provider gave none', () => {
  expect(JSON.parse(renderCompletion({ ...completion(text), usage: undefined, fingerprint: undefined }))).toEqual({
    id: 'c',
    object: 'chat.completion',
    created: 1,
    model: 'm',
    choices: [
      { index: 0, message: { role: 'assistant', content: TEXT, refusal: null }, logprobs: null, finish_reason: 'stop' },
    ],
    usage: { prompt_tokens: 0, completion_tokens: 0, total_tokens: 0 },
  });
});

test('a stream has a usage chunk only when asked', () => {
  expect(renderStream(completion(text), false)).not.toContain('usage');
  expect(renderStream(completion(text), true)).toMatch(/"choices":\[\],"usage":\{[^}]+\}\}\n\ndata: \[DONE\]\n\n$/);
});

test("the openai SDK's stream helper builds the same reply that it gets whole", async () => {
  const { completions } = new OpenAI({ baseURL: upstream.baseUrl, apiKey: 'k' }).chat;
  const reply = await completions.create({ model: 'both', messages });
  const stream = completions.stream({ model: 'both', messages, stream_options: { include_usage: true } });
  expect(reply.choices).toMatchObject([
    { message: { content: TEXT }, logprobs },
    { message: { tool_calls: toolCalls } },
  ]);
  expect(await stream.finalChatCompletion()).toMatchObject(reply);
});

test('the Vercel AI SDK reads text, usage and tool calls', async () => {
  const provider = createOpenAI({ baseURL: upstream.baseUrl, apiKey: 'k' });
  const tools = { report: { inputSchema: jsonSchema({ type: 'object' }) } };
  for (const ask of [generateText, streamText]) {
    const said = await ask({ model: provider.chat('text'), messages });
    expect([await said.text, (await said.usage).totalTokens, await said.finishReason]).toEqual([TEXT, 7, 'stop']);
    const called = await ask({ model: provider.chat('tool'), messages, tools });
    expect(await called.toolCalls).toMatchObject([{ toolName: 'report', input: { n: 1 } }]);
  }
});

test.each([false, true])('LangChain reads text, usage and tool calls, streaming: %s', async (streaming) => {
  async function ask(model: string) {
    const client = new ChatOpenAI({ model, apiKey: 'k', configuration: { baseURL: upstream.baseUrl } });
    if (!streaming) return client.invoke(messages);
    let message;
    for await (const chunk of await client.stream(messages)) message = message?.concat(chunk) ?? chunk;
    return message;
  }
  expect(await ask('text')).toMatchObject({ content: TEXT, usage_metadata: { total_tokens: 7 } });
  expect(await ask('tool')).toMatchObject({ tool_calls: [{ name: 'report', args: { n: 1 } }] });
});
