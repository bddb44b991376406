import type { IdentityRules } from '../identity-rules.ts';

export const responsesIdentity: IdentityRules = {
  conversation: 'input',
  system: 'instructions',
  ignored: ['metadata', 'client_metadata', 'user', 'safety_identifier', 'prompt_cache_key', 'prompt_cache_retention'],
  continuedBy: ['previous_response_id', 'conversation'],
  kindOf({ role, phase }) {
    if (role === 'assistant') return phase === 'commentary' ? 'step' : 'reply';
    return role === undefined ? 'step' : 'prompt';
  },
};
