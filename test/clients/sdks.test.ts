import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { createOpenAI } from '@ai-sdk/openai';
import { ChatOpenAI } from '@langchain/openai';
import { generateText, streamText } from 'ai';
import OpenAI from 'openai';
import { zodFunction, zodResponseFormat } from 'openai/helpers/zod';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { competent, offContract, reviewing } from '../../src/demo/behaviours.ts';
import { review } from '../../src/demo/reviewer.ts';
import { fencing } from '../support/behaviours.ts';
import { SQL_INJECTION, scratchFolder, startGateway } from '../support/gateway.ts';
import { STORE_KINDS } from '../support/stores.ts';

for (const name of ['LANGSMITH_TRACING', 'LANGSMITH_TRACING_V2', 'LANGCHAIN_TRACING', 'LANGCHAIN_TRACING_V2']) {
  vi.stubEnv(name, undefined);
}

const Review = z.object({ severity: z.enum(['low', 'medium', 'high']), path: z.string(), reason: z.string() });
const asking = (content = SQL_INJECTION) => ({ model: 'gpt-4o-mini', messages: [{ role: 'user' as const, content }] });

const openai = (url: string) => new OpenAI({ baseURL: `${url}/v1`, apiKey: 'unused' }).chat.completions;
const vercel = (url: string) => ({
  model: createOpenAI({ baseURL: `${url}/v1`, apiKey: 'unused' }).chat('gpt-4o-mini'),
  prompt: SQL_INJECTION,
});
const langchain = (url: string) =>
  new ChatOpenAI({ model: 'gpt-4o-mini', apiKey: 'unused', configuration: { baseURL: `${url}/v1` } });

async function joined<T>(stream: AsyncIterable<T>, textOf: (piece: T) => string | null | undefined) {
  let text = '';
  for await (const piece of stream) text += textOf(piece) ?? '';
  return text;
}

/** Each gives the text of the reply, and is left at its default retry settings. */
const CALLS: Record<string, (url: string) => Promise<unknown>> = {
  'openai create': async (url) => (await openai(url).create(asking())).choices[0]!.message.content,
  'openai create, streamed': async (url) =>
    joined(await openai(url).create({ ...asking(), stream: true }), (chunk) => chunk.choices[0]!.delta.content),
  'openai stream': (url) => openai(url).stream(asking()).finalContent(),
  'openai parse': async (url) => {
    const { choices } = await openai(url).parse({ ...asking(), response_format: zodResponseFormat(Review, 'review') });
    return JSON.stringify(choices[0]!.message.parsed);
  },
  'Vercel generateText': async (url) => (await generateText(vercel(url))).text,
  'Vercel streamText': (url) =>
    joined(streamText({ ...vercel(url), onError: () => {} }).fullStream, (part) => {
      if (part.type === 'error') throw part.error;
      return part.type === 'text-delta' ? part.text : '';
    }),
  'LangChain invoke': async (url) => (await langchain(url).invoke(SQL_INJECTION)).text,
  'LangChain stream': async (url) => joined(await langchain(url).stream(SQL_INJECTION), (chunk) => chunk.text),
  'LangChain withStructuredOutput': async (url) =>
    JSON.stringify(await langchain(url).withStructuredOutput(Review).invoke(SQL_INJECTION)),
};

describe.each(Object.entries(CALLS))('%s', (_name, call) => {
  test('gets a review without its fence', async () => {
    const { url } = await startGateway({ a: fencing });
    expect(await call(url)).toBe(JSON.stringify(review(SQL_INJECTION)));
  });

  test('throws on a hold, after one request, one upstream call and one queue item', async () => {
    const gateway = await startGateway({ a: competent });
    gateway.provider.set('a', offContract);
    const error = await call(gateway.url).catch((thrown) => thrown);
    const { items } = (await gateway.get('/queue')).body;
    expect(items).toMatchObject([{ reason: 'violation', count: 1 }]);
    expect([error.status ?? error.statusCode, error.message]).toEqual([400, expect.stringContaining(items[0].id)]);
    expect(gateway.liveCalls()).toHaveLength(1);
  });
});

describe.each(['parse', 'stream'] as const)('on a tool contract, openai %s', (method) => {
  const tools = [zodFunction({ name: 'report', parameters: Review })];
  const calling = (name: string, change = {}) =>
    reviewing((sound) => ({ kind: 'tool_call', name, arguments: JSON.stringify({ ...sound, ...change }) }) as const);

  test("gets the call's arguments, and a hold for a bad value, another tool or no call", async () => {
    const severity = { at: '/severity', levels: ['low', 'medium', 'high'] };
    const contract = { schema: z.toJSONSchema(Review), tool: 'report', severity };
    const prompt = { user: 'file: {{path}}\n\n{{diff}}', params: { tools } };
    const routes = JSON.parse(JSON.stringify({ review: { models: ['a'], contract, prompt } }));
    const gateway = await startGateway({ a: calling('report') }, { settings: { routes } });
    const ask = (note: string) => {
      const body = { ...asking(`${SQL_INJECTION}\n${note}`), tools };
      return method === 'parse'
        ? openai(gateway.url).parse(body)
        : openai(gateway.url).stream(body).finalChatCompletion();
    };

    expect((await ask('sound')).choices).toMatchObject([
      {
        finish_reason: 'tool_calls',
        message: { tool_calls: [{ function: { name: 'report', parsed_arguments: review(SQL_INJECTION) } }] },
      },
    ]);
    for (const [code, behaviour] of Object.entries({
      'enum:severity': calling('report', { severity: 'warning' }),
      uncovered_tool_call: calling('merge'),
      missing_tool_call: competent,
    })) {
      gateway.provider.set('a', behaviour);
      await expect(ask(code)).rejects.toMatchObject({
        code: 'held_for_review',
        message: expect.stringContaining(code),
      });
    }
  });
});

/** One diff for each file that this repository's latest commits changed. A copy with no history is given a commit. */
function realDiffs(most: number) {
  const hasHistory = existsSync('.git');
  const env = hasHistory ? process.env : { ...process.env, GIT_DIR: scratchFolder(), GIT_WORK_TREE: '.' };
  const git = (line: string) => execFileSync('git', line.split(' '), { env, encoding: 'utf8', maxBuffer: 2 ** 28 });
  if (!hasHistory) {
    for (const line of ['init -q', 'add src', '-c user.name=test -c user.email= commit -qm copy']) git(line);
  }
  return git('log -p -n 30 --format= --no-color --no-ext-diff --src-prefix=a/ --dst-prefix=b/ --diff-filter=AM -- src')
    .split(/^(?=diff --git )/m)
    .flatMap(
      (diff) =>
        /^\+\+\+ b\/(.+)/m
          .exec(diff)
          ?.slice(1)
          .map((path) => ({ path, diff })) ?? [],
    )
    .slice(0, most);
}

test.each(STORE_KINDS)(
  "the openai client gets reviews of this repository's own diffs, on the %s store",
  async (store) => {
    const gateway = await startGateway({ a: competent, b: fencing }, { store });
    const diffs = realDiffs(60);
    expect(diffs.length).toBeGreaterThan(0);
    const client = openai(gateway.url);
    const replies = await Promise.all(diffs.map(({ diff }) => client.create(asking(diff))));
    expect(replies.map(({ choices }) => JSON.parse(choices[0]!.message.content!))).toEqual(
      diffs.map(({ path, diff }) => ({ ...review(diff), path })),
    );
    expect((await gateway.state()).queue.open).toBe(0);
  },
);
