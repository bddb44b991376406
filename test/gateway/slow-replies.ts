import { setTimeout as sleep } from 'node:timers/promises';
import Anthropic from '@anthropic-ai/sdk';
import OpenAI from 'openai';
import { competent, offContract } from '../../src/demo/behaviours.ts';
import { SQL_INJECTION, startGateway } from '../support/gateway.ts';
import { startNginx } from '../support/nginx.ts';

/** What each SDK gives its caller for a question, whole and streamed. */
export function askers(url: string) {
  const options = { apiKey: 'made-up', maxRetries: 0 };
  const openai = new OpenAI({ ...options, baseURL: `${url}/v1` });
  const anthropic = new Anthropic({ ...options, baseURL: url, authToken: null });
  const body = (content: string) => ({
    model: 'review',
    max_tokens: 999,
    messages: [{ role: 'user' as const, content }],
  });
  return {
    chat: async (text: string) => (await openai.chat.completions.create(body(text))).choices,
    'chat stream': async (text: string) =>
      (await openai.chat.completions.stream(body(text)).finalChatCompletion()).choices,
    responses: async (input: string) => (await openai.responses.create({ model: 'review', input })).output,
    'responses stream': async (input: string) =>
      (await openai.responses.stream({ model: 'review', input }).finalResponse()).output,
    messages: async (text: string) => (await anthropic.messages.create(body(text))).content,
    'messages stream': async (text: string) => (await anthropic.messages.stream(body(text)).finalMessage()).content,
  };
}

/** A gateway behind nginx, whose model takes `ms` for a live request and breaks the contract when the prompt says "bad". */
export async function slowGateway(ms: number, timeouts = {}, directives = '') {
  const gateway = await startGateway({ a: competent }, { settings: { timeouts } });
  gateway.provider.set('a', async (call) => {
    await sleep(ms);
    return (call.prompt.endsWith('bad') ? offContract : competent)(call);
  });
  return { gateway, proxied: await startNginx(gateway.url, directives) };
}

/** By client, `delivered` if it got the finding, `failed` if it threw, or else what it took for a reply. */
export async function outcomes(url: string, ending: 'good' | 'bad') {
  const all = Object.entries(askers(url)).map(async ([name, ask]) => {
    const got = await ask(`${SQL_INJECTION}\n// ${url} ${name} ${ending}`).then(
      (reply) => (JSON.stringify(reply)?.includes('high') ? 'delivered' : JSON.stringify(reply)),
      () => 'failed',
    );
    return [name, got];
  });
  return Object.fromEntries(await Promise.all(all));
}

export const everyClient = (outcome: string) =>
  Object.fromEntries(Object.keys(askers('http://127.0.0.1')).map((name) => [name, outcome]));
