import type { IdentityRules } from '../identity-rules.ts';

export const chatIdentity: IdentityRules = {
  conversation: 'messages',
  system: undefined,
  ignored: ['metadata', 'user', 'safety_identifier', 'prompt_cache_key', 'prompt_cache_retention', 'store'],
  continuedBy: [],
  kindOf({ role, tool_calls: calls, function_call: call }) {
    if (role === 'tool' || role === 'function') return 'step';
    if (role !== 'assistant') return 'prompt';
    return call || (Array.isArray(calls) && calls.length > 0) ? 'step' : 'reply';
  },
};
