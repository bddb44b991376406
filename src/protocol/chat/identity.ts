import type { IdentityRules } from '../identity-rules.ts';

export const chatIdentity: IdentityRules = {
  conversation: 'messages',
  system: undefined,
  ignored: ['metadata', 'user', 'safety_identifier', 'prompt_cache_key', 'prompt_cache_retention', 'store'],
  continuedBy: [],
  fetchedBy: ['web_search_options'],
  isLink: () => false,
  kindOf({ role, tool_calls: calls, function_call: call }) {
    if (role === 'tool' || role === 'function') return 'result';
    if (role !== 'assistant') return 'prompt';
    return call || (Array.isArray(calls) && calls.length > 0) ? 'step' : 'reply';
  },
};
