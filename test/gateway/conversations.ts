import { randomUUID } from 'node:crypto';
import { onTestFinished } from 'vitest';
import { competent } from '../../src/demo/behaviours.ts';
import { startGateway } from '../support/gateway.ts';
import { type Received, startUpstream } from '../support/upstream.ts';

/** What a model says in one turn: text, or a call with this id. `sealed` adds reasoning that only it can read. */
export interface Said {
  text?: string;
  call?: string;
  sealed?: boolean;
}

const unique = (prefix: string) => `${prefix}_1${randomUUID().replaceAll('-', '')}`;
export const step = (sealed = false): Said => ({ call: unique('call'), sealed });
const usage = { input_tokens: 5, output_tokens: 5 };
const PARAMETERS = { type: 'object', properties: { path: { type: 'string' } } };

/** Each API as a client and a provider use it. `next` is what a client adds to its history after a reply. */
export const DIALECTS = {
  chat: {
    path: '/v1/chat/completions',
    list: 'messages',
    tools: [{ type: 'function', function: { name: 'read', parameters: PARAMETERS } }],
    reply: ({ text = null, call, sealed }: any) => {
      const calls = call && [{ id: call, type: 'function', function: { name: 'read', arguments: '{"path":"a"}' } }];
      const reasoning_details = sealed ? [{ type: 'reasoning.encrypted', data: 'x' }] : undefined;
      const message = { role: 'assistant', content: text, tool_calls: calls, reasoning_details };
      return { id: unique('chatcmpl'), choices: [{ message, finish_reason: call ? 'tool_calls' : 'stop' }] };
    },
    next: ({ choices: [{ message }] }: any) => [
      message,
      message.tool_calls
        ? { role: 'tool', tool_call_id: message.tool_calls[0].id, content: 'ok' }
        : { role: 'user', content: 'Go on.' },
    ],
  },
  responses: {
    path: '/v1/responses',
    list: 'input',
    tools: [{ type: 'function', name: 'read', parameters: PARAMETERS }],
    reply: ({ text, call, sealed }: Said) => ({
      id: unique('resp'),
      object: 'response',
      status: 'completed',
      usage,
      output: [
        ...(sealed ? [{ type: 'reasoning', id: unique('rs'), summary: [], encrypted_content: 'x' }] : []),
        call
          ? { type: 'function_call', id: unique('fc'), call_id: call, name: 'read', arguments: '{"path":"a"}' }
          : { type: 'message', id: unique('msg'), role: 'assistant', content: [{ type: 'output_text', text }] },
      ],
    }),
    next: ({ output }: any) => [
      ...output,
      output.at(-1).call_id
        ? { type: 'function_call_output', call_id: output.at(-1).call_id, output: 'ok' }
        : { role: 'user', content: 'Go on.' },
    ],
  },
  messages: {
    path: '/v1/messages',
    list: 'messages',
    tools: [{ name: 'read', input_schema: PARAMETERS }],
    reply: ({ text, call, sealed }: Said) => ({
      id: unique('msg'),
      type: 'message',
      role: 'assistant',
      usage,
      stop_reason: call ? 'tool_use' : 'end_turn',
      content: [
        ...(sealed ? [{ type: 'thinking', thinking: 'Hm.', signature: 'x' }] : []),
        call ? { type: 'tool_use', id: call, name: 'read', input: { path: 'a' } } : { type: 'text', text },
      ],
    }),
    next: ({ content }: any) => [
      { role: 'assistant', content },
      {
        role: 'user',
        content: content.at(-1).id
          ? [{ type: 'tool_result', tool_use_id: content.at(-1).id, content: 'ok' }]
          : 'Go on.',
      },
    ],
  },
};
export type Api = keyof typeof DIALECTS;
export const APIS = Object.keys(DIALECTS) as Api[];
export const MODELS = ['a', 'b', 'c'];

/** Three models on one route with no fixtures. `say` gives each reply, or an HTTP status. */
export async function startModels(api: Api, options: { route?: object; settings?: object; store?: 'redis' } = {}) {
  const dialect = DIALECTS[api];
  const control = { say: (_call: Received): Said | number | Promise<Said | number> => step() };
  const script = async (call: Received) => {
    const said = await control.say(call);
    if (typeof said !== 'number') return { body: dialect.reply(said) };
    return { status: said, body: { error: { message: 'No.', code: said === 400 ? 'context_length_exceeded' : null } } };
  };
  const upstream = await startUpstream(Object.fromEntries(MODELS.map((name) => [name, script])));
  onTestFinished(() => upstream.close());
  const settings = {
    providers: { sim: { baseUrl: upstream.baseUrl } },
    routes: { agent: { models: MODELS, contract: 'none', ...options.route } },
    canary: { probes: 'off' },
    ...options.settings,
  };
  const behaviours = Object.fromEntries(MODELS.map((name) => [name, competent]));
  const gateway = await startGateway(behaviours, { settings, settle: false, store: options.store, seed: 1 });
  /** A client's conversation. Each turn goes to the replica that it is given. */
  const converse = (question: string, fields: object = { tools: dialect.tools }, headers = {}) => {
    const history: object[] = [{ role: 'user', content: question }];
    const turn = async (replica: Pick<typeof gateway, 'send'> = gateway) => {
      const response = await replica.send(
        'POST',
        dialect.path,
        { max_tokens: 99, ...fields, [dialect.list]: history },
        headers,
      );
      if (response.status === 200) history.push(...dialect.next(response.body));
      return { ...response, model: response.headers.get('x-canarygate-model') };
    };
    return Object.assign(turn, { history });
  };
  return { gateway, upstream, control, converse, dialect, settings };
}
