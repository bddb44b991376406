import type { Choice, Part } from '../contract/types.ts';
import { objectsOf } from '../json/access.ts';
import { isObject, parseJson } from '../json/object.ts';
import { paramsFor } from './params.ts';
import { broken, isProviderError } from './reading.ts';
import type { ApiName, Body, ReadResult, ReplyAccumulator, Target } from './types.ts';
import { figures } from './usage.ts';

/** An endpoint that takes an API's request and gives no answer to it, so there is nothing for a contract to judge. */
export interface SideEndpoint {
  api: ApiName;
  path: string;
  summary: string;
  /** Whether the conversation must stay with the model that gave the result. */
  pins: boolean;
  /** Keeps out a model's answer, from a server that takes the path for its API's own. */
  isResult(body: Body): boolean;
}

const isCount = (body: Body): boolean => typeof body.input_tokens === 'number' && !body.content && !body.output;

export const SIDE_ENDPOINTS: readonly SideEndpoint[] = [
  {
    api: 'messages',
    path: '/messages/count_tokens',
    summary: "Count a request's tokens",
    pins: false,
    isResult: isCount,
  },
  {
    api: 'responses',
    path: '/responses/input_tokens',
    summary: "Count a request's tokens",
    pins: false,
    isResult: isCount,
  },
  {
    api: 'responses',
    path: '/responses/compact',
    summary: 'Compact a conversation',
    pins: true,
    isResult: ({ object, output }) =>
      Array.isArray(output) &&
      (object === 'response.compaction' ||
        (object !== 'response' && objectsOf(output).some(({ type }) => String(type).startsWith('compaction')))),
  },
];

/** These endpoints reject the settings for an answer, so of a model's `params` only those that drop a field apply. */
export function sideTarget(model: Target, { api }: SideEndpoint): Target {
  const dropping = Object.entries(paramsFor(model, api)).filter(([, value]) => value === null);
  return { id: model.id, params: { [api]: Object.fromEntries(dropping) } };
}

/** A compaction's last item is in the next turn, and shows which model that must go to. */
function choiceOf({ output }: Body): Choice {
  const parts = objectsOf(output)
    .slice(-1)
    .map(({ id }): Part => ({ kind: 'opaque', wire: { id } }));
  return { content: null, toolCalls: [], refusal: null, finish: 'stop', parts };
}

/** Reads a side endpoint's result as a reply with no text, which goes to the client as it came. */
export function sideAccumulator({ path, isResult }: SideEndpoint): ReplyAccumulator {
  const wrong = (): ReadResult => broken(`the reply is no result of ${path}`, false);
  return {
    size: 0,
    kept: 0,
    done: false,
    readWhole(raw) {
      const body = parseJson(raw);
      if (!isObject(body)) return wrong();
      if (isProviderError(body)) return { kind: 'error', body };
      if (!isResult(body)) return wrong();
      const usage = isObject(body.usage) ? figures(body.usage) : undefined;
      return {
        kind: 'reply',
        raw,
        completion: {
          id: typeof body.id === 'string' ? body.id : '',
          created: 0,
          model: '',
          fingerprint: undefined,
          choices: [choiceOf(body)],
          usage,
        },
      };
    },
    addEvent: wrong,
    frame: () => '',
    endStream: wrong,
  };
}
