/** Fields that say who is asked what, and how the answer comes. */
export const OWN_FIELDS = ['model', 'messages', 'stream', 'n'];

/** With these, an aggregator would answer from a model that nobody proved. */
export const REROUTING_FIELDS = [
  'models',
  'route',
  'fallbacks',
  'context_window_fallbacks',
  'content_policy_fallbacks',
];

/** Servers written in Go match keys in any letter case, and take the long s and the Kelvin sign for s and k. */
export function foldKey(key: string): string {
  return key.toLowerCase().replaceAll('ſ', 's');
}

/** Settings that can cut a reply short or vary it, but cannot dictate its severity. */
export const NEUTRAL_SETTINGS = new Set([
  'max_completion_tokens',
  'max_output_tokens',
  'max_tokens',
  'min_p',
  'seed',
  'top_k',
  'top_p',
]);
