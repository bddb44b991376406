import type { Fixture, Prompt } from '../contract/types.ts';
import type { Body, Protocol } from './types.ts';

const PLACEHOLDER = /\{\{\s*(path|diff|input)\s*\}\}/g;

/** The body of the request that asks a fixture: not streamed, and with no `model`. */
export function fixtureRequest(protocol: Protocol, prompt: Prompt | undefined, fixture: Fixture): Body {
  if (fixture.request) return protocol.replayable(fixture.request);
  if (!prompt) throw new Error(`The fixture ${fixture.id} has no recorded request, and its route has no prompt.`);
  // One pass, with a function: a diff may itself hold `{{path}}` or `$&`.
  const user = prompt.user.replace(PLACEHOLDER, (_all, name: 'path' | 'diff' | 'input') => fixture[name] ?? '');
  const params = { ...prompt.paramsByApi?.[protocol.name], ...prompt.params };
  return protocol.replayable(protocol.build({ ...prompt, user, params }));
}
