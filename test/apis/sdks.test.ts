import { createOpenAI } from '@ai-sdk/openai';
import { Agent, tool as agentTool, OpenAIProvider, Runner } from '@openai/agents';
import { generateText, Output, stepCountIs, streamText, tool } from 'ai';
import OpenAI from 'openai';
import { zodTextFormat } from 'openai/helpers/zod';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { type Behaviour, offContract, slow } from '../../src/demo/behaviours.ts';
import { review } from '../../src/demo/reviewer.ts';
import { fencing } from '../support/behaviours.ts';
import { SQL_INJECTION, startGateway } from '../support/gateway.ts';

// Its traces would go to OpenAI.
vi.stubEnv('OPENAI_AGENTS_DISABLE_TRACING', '1');

const Review = z.object({ severity: z.enum(['low', 'medium', 'high']), path: z.string(), reason: z.string() });
const FINDING = review(SQL_INJECTION);
const TASK = 'Review the change.';

const endpoint = (url: string) => ({ baseURL: `${url}/v1`, apiKey: 'unused' });
const openai = (url: string) => new OpenAI(endpoint(url)).responses;
const asking = { model: 'gpt-5', input: SQL_INJECTION, text: { format: zodTextFormat(Review, 'review') } };

const vercel = (url: string) => ({
  model: createOpenAI(endpoint(url))('gpt-5'),
  prompt: TASK,
  tools: { read_diff: tool({ inputSchema: z.object({}), execute: async () => SQL_INJECTION }) },
  stopWhen: stepCountIs(3),
  output: Output.object({ schema: Review }),
});

const runner = (url: string) => new Runner({ modelProvider: new OpenAIProvider(endpoint(url)), tracingDisabled: true });
const agent = new Agent({
  name: 'Reviewer',
  instructions: 'You review code.',
  tools: [
    agentTool({
      name: 'read_diff',
      description: 'The change.',
      parameters: z.object({}),
      execute: () => SQL_INJECTION,
    }),
  ],
  outputType: Review,
});

/** Each gives the review, with its default API and retries. */
const WHOLE: Record<string, (url: string) => Promise<unknown>> = {
  'openai parse': async (url) => (await openai(url).parse(asking)).output_parsed,
  'Vercel generateText': async (url) => (await generateText(vercel(url))).output,
  'Agents run': async (url) => (await runner(url).run(agent, TASK)).finalOutput,
};
const STREAMED: typeof WHOLE = {
  'openai create, streamed': async (url) => {
    let text = '';
    for await (const event of await openai(url).create({ ...asking, stream: true })) {
      if (event.type === 'response.output_text.delta') text += event.delta;
    }
    return JSON.parse(text);
  },
  'openai stream': async (url) => (await openai(url).stream(asking).finalResponse()).output_parsed,
  'Vercel streamText': async (url) => {
    const result = streamText({ ...vercel(url), onError: () => {} });
    for await (const part of result.fullStream) if (part.type === 'error') throw part.error;
    return result.output;
  },
  'Agents run, streamed': async (url) => {
    const result = await runner(url).run(agent, TASK, { stream: true });
    await result.completed;
    return result.finalOutput;
  },
};

/** Reads the diff with a tool, where there is one, and then answers as `inner` does. */
const reading =
  (inner: Behaviour): Behaviour =>
  (call) => {
    const { tools = [], input } = call.body as any;
    if (tools.length === 0) return inner(call);
    const result = input.find(({ type }: any) => type === 'function_call_output');
    return result
      ? inner({ ...call, prompt: result.output })
      : { kind: 'tool_call', name: 'read_diff', arguments: '{}' };
  };

async function start(behaviour: Behaviour, timeouts = {}) {
  const settings = { routes: { review: { models: ['a'], contract: 'request' } }, timeouts };
  return startGateway({ a: reading(behaviour) }, { settings, settle: false });
}

async function showsAFindingAndThenAHold(call: (url: string) => Promise<unknown>, delay = 0) {
  const gateway = await start(slow(delay, fencing), delay ? { keepAlive: '10ms' } : {});
  expect(await call(gateway.url)).toEqual(FINDING);
  const asked = gateway.liveCalls().length;

  gateway.provider.set('a', reading(slow(delay, offContract)));
  const error: any = await call(gateway.url).then(
    () => expect.unreachable('a held request gave a review'),
    (thrown) => thrown,
  );
  const { items } = (await gateway.get('/queue')).body;
  expect(items).toMatchObject([{ reason: 'violation', count: 1 }]);
  expect(error.message).toContain(items[0].id);
  expect(gateway.liveCalls().map(({ api }) => api)).toEqual(Array(2 * asked).fill('responses'));
}

describe('under the schema that its request has', () => {
  test.each(Object.entries({ ...WHOLE, ...STREAMED }))(
    '%s shows a finding, and throws on a hold without a retry',
    (_name, call) => showsAFindingAndThenAHold(call),
  );

  test.each(Object.entries(STREAMED))('%s does the same when the 200 went early, to keep it waiting', (_name, call) =>
    showsAFindingAndThenAHold(call, 60),
  );
});
