import { API_NAMES } from '../contract/types.ts';
import { isObject } from '../json/object.ts';
import type { ApiName, Body, Target } from './types.ts';

const CHAT_ONLY = `audio frequency_penalty function_call functions logit_bias logprobs max_completion_tokens modalities
  prediction presence_penalty reasoning_effort response_format seed stop stream_options tool_choice tools verbosity
  web_search_options`;
const OPENAI_ONLY = `parallel_tool_calls prompt_cache_key prompt_cache_retention reasoning safety_identifier
  service_tier store top_logprobs user`;

const words = (text: string): ReadonlySet<string> => new Set(text.split(/\s+/));

/** Chat's fields that another API would reject, or takes in another form. */
const FOREIGN: Record<ApiName, ReadonlySet<string>> = {
  chat: new Set(),
  responses: words(`${CHAT_ONLY} max_tokens`),
  messages: words(`${CHAT_ONLY} ${OPENAI_ONLY}`),
};

export const isApiName = (key: string): key is ApiName => (API_NAMES as readonly string[]).includes(key);

/** A model's `params` in one API: the common ones that it takes, and over them those under its name. */
export function paramsFor({ params }: Pick<Target, 'params'>, api: ApiName): Body {
  // Chat's `max_tokens` is dropped for a model that rejects it, but Messages requires that field.
  const applies = ([key, value]: [string, unknown]): boolean =>
    !isApiName(key) && !FOREIGN[api].has(key) && !(api === 'messages' && key === 'max_tokens' && value === null);
  const own = params[api];
  return { ...Object.fromEntries(Object.entries(params).filter(applies)), ...(isObject(own) && own) };
}

const targets = new WeakMap<Target, Partial<Record<ApiName, Target>>>();

/** A model with its `params` in one API, as the same object each time. */
export function targetIn(api: ApiName, model: Target): Target {
  const byApi = targets.get(model) ?? {};
  if (!byApi[api]) {
    byApi[api] = { id: model.id, params: paramsFor(model, api) };
    targets.set(model, byApi);
  }
  return byApi[api];
}
