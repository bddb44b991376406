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
  /** Fields that have the provider give the model more to read, which may be different each time. */
  fetchedBy: readonly string[];
  /** Whether a part of a message is a document that the provider downloads. */
  isLink(part: Body): boolean;
  /**
   * A `prompt` is the client's words. A `result` is what a tool gave, a `step` is any other part of an agent's work, and
   * a `reply` ends that work.
   */
  kindOf(item: Body): 'prompt' | 'step' | 'result' | 'reply';
}
