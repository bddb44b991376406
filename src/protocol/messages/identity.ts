import { asList } from '../../json/access.ts';
import { isObject } from '../../json/object.ts';
import type { IdentityRules } from '../identity-rules.ts';

export const messagesIdentity: IdentityRules = {
  conversation: 'messages',
  system: 'system',
  ignored: ['metadata'],
  continuedBy: [],
  fetchedBy: ['mcp_servers'],
  isLink: ({ type, source }) => type === 'document' && isObject(source) && source.type === 'url',
  kindOf({ role, content }) {
    const types = asList(content).map((block) => isObject(block) && block.type);
    if (types.includes('tool_result')) return 'result';
    if (types.includes('tool_use')) return 'step';
    return role === 'assistant' ? 'reply' : 'prompt';
  },
};
