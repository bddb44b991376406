import type { Fixture, Prompt } from './types.ts';

const PLACEHOLDER = /\{\{\s*(path|diff|input)\s*\}\}/g;

/** A route's prompt, with a fixture in its placeholders. */
export function fillPrompt(prompt: Prompt | undefined, fixture: Fixture): Prompt {
  if (!prompt) throw new Error(`The fixture ${fixture.id} has no recorded request, and its route has no prompt.`);
  // One pass, with a function: a diff may itself hold `{{path}}` or `$&`.
  const user = prompt.user.replace(PLACEHOLDER, (_all, name: 'path' | 'diff' | 'input') => fixture[name] ?? '');
  return { ...prompt, user };
}
