import { chat } from './chat/index.ts';
import { messages } from './messages/index.ts';
import { responses } from './responses/index.ts';
import type { ApiName, Protocol } from './types.ts';

export const PROTOCOLS: readonly Protocol[] = [chat, responses, messages];

/** A stored request that names no API is in chat. */
export function protocolNamed(api: ApiName = 'chat'): Protocol {
  return PROTOCOLS.find(({ name }) => name === api) as Protocol;
}
