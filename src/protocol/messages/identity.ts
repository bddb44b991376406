import { asList } from '../../json/access.ts';
import { isObject } from '../../json/object.ts';
import type { IdentityRules } from '../identity-rules.ts';

export const messagesIdentity: IdentityRules = {
  conversation: 'messages',
  system: 'system',
  ignored: ['metadata'],
  continuedBy: [],
  kindOf({ role, content }) {
    const types = asList(content).map((block) => isObject(block) && block.type);
    if (types.includes('tool_use') || types.includes('tool_result')) return 'step';
    return role === 'assistant' ? 'reply' : 'prompt';
  },
};
