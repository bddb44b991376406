import type { IdentityRules } from '../identity-rules.ts';

export const responsesIdentity: IdentityRules = {
  conversation: 'input',
  system: 'instructions',
  ignored: ['metadata', 'client_metadata', 'user', 'safety_identifier', 'prompt_cache_key', 'prompt_cache_retention'],
  continuedBy: ['previous_response_id', 'conversation'],
  fetchedBy: ['conversation'],
  isLink: ({ file_url: url }) => Boolean(url),
  kindOf({ role, phase, type }) {
    if (role === 'assistant') return phase === 'commentary' ? 'step' : 'reply';
    if (role !== undefined) return 'prompt';
    return typeof type === 'string' && type.endsWith('_call_output') ? 'result' : 'step';
  },
};
