import type { Body } from './types.ts';

/** What one API's requests are told apart by. Any field that is not named here counts. */
export interface IdentityRules {
  /** The field that holds the conversation. */
  conversation: string;
  /** The field that holds the system prompt, if the conversation does not. */
  system: string | undefined;
  /** Fields that no model reads. */
  ignored: readonly string[];
  /** Fields that name earlier turns, which the provider keeps. */
  continuedBy: readonly string[];
  /** A `prompt` is the client's words, a `step` is part of an agent's work with its tools, and a `reply` ends that work. */
  kindOf(item: Body): 'prompt' | 'step' | 'reply';
}
