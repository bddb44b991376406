// Reviews the staged change with one SDK on its defaults, and prints the review.
import { execFileSync } from 'node:child_process';
import { z } from 'zod';

const TASK = 'Review the change.';
const Review = z.object({ severity: z.enum(['low', 'medium', 'high']), path: z.string(), reason: z.string() });
const readDiff = () => execFileSync('git', ['diff', 'HEAD'], { encoding: 'utf8' });

const SDKS = {
  async openai_sdk(stream) {
    const { OpenAI } = await import('openai');
    const { zodTextFormat } = await import('openai/helpers/zod');
    const { responses } = new OpenAI();
    const request = { model: 'gpt-5', input: readDiff(), text: { format: zodTextFormat(Review, 'review') } };
    return (await (stream ? responses.stream(request).finalResponse() : responses.parse(request))).output_parsed;
  },

  async anthropic_sdk(stream) {
    const { Anthropic } = await import('@anthropic-ai/sdk');
    const { zodOutputFormat } = await import('@anthropic-ai/sdk/helpers/zod');
    const { messages } = new Anthropic();
    const request = {
      model: 'any',
      max_tokens: 1024,
      messages: [{ role: 'user', content: readDiff() }],
      output_config: { format: zodOutputFormat(Review) },
    };
    return (await (stream ? messages.stream(request).finalMessage() : messages.parse(request))).parsed_output;
  },

  async agents_sdk(stream) {
    const { Agent, run, tool } = await import('@openai/agents');
    const tools = [
      tool({ name: 'read_diff', description: 'The change.', parameters: z.object({}), execute: readDiff }),
    ];
    const result = await run(new Agent({ name: 'Reviewer', tools, outputType: Review }), TASK, { stream });
    await result.completed;
    return result.finalOutput;
  },

  async vercel_ai(stream) {
    const { openai } = await import('@ai-sdk/openai');
    const { generateText, Output, stepCountIs, streamText, tool } = await import('ai');
    const result = await (stream ? streamText : generateText)({
      model: openai('gpt-5'),
      prompt: TASK,
      tools: { read_diff: tool({ inputSchema: z.object({}), execute: readDiff }) },
      stopWhen: stepCountIs(3),
      output: Output.object({ schema: Review }),
    });
    return result.output;
  },
};

const [name, mode] = process.argv.slice(2);
console.log(JSON.stringify(await SDKS[name](mode === 'streamed')));
