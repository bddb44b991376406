import { chat } from './chat/index.ts';
import type { ApiName, Protocol } from './types.ts';

export const PROTOCOLS: Record<ApiName, Protocol> = { chat };
