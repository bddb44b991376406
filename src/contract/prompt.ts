import type { Fixture, Prompt } from './types.ts';

const PLACEHOLDER = /\{\{\s*(path|diff|input)\s*\}\}/g;

function fromTemplate(prompt: Prompt | undefined, fixture: Fixture): Record<string, unknown> {
  if (!prompt) throw new Error(`The fixture ${fixture.id} has no recorded request, and its route has no prompt.`);
  // One pass, with a function: a diff may itself hold `{{path}}` or `$&`.
  const user = prompt.user.replace(PLACEHOLDER, (_all, name: 'path' | 'diff' | 'input') => fixture[name] ?? '');
  const system = prompt.system === undefined ? [] : [{ role: 'system', content: prompt.system }];
  return { ...prompt.params, messages: [...system, { role: 'user', content: user }] };
}

/** The body of the chat request that asks a fixture: not streamed, and with no `model`. */
export function fixtureRequest(prompt: Prompt | undefined, fixture: Fixture): Record<string, unknown> {
  const {
    model: _model,
    stream: _stream,
    stream_options: _options,
    ...body
  } = fixture.request ?? fromTemplate(prompt, fixture);
  return body;
}
