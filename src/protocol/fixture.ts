import { fillPrompt } from '../contract/prompt.ts';
import type { Fixture, Prompt } from '../contract/types.ts';
import type { Body, Protocol } from './types.ts';

/** The body of the request that asks a fixture: not streamed, and with no `model`. */
export function fixtureRequest(protocol: Protocol, prompt: Prompt | undefined, fixture: Fixture): Body {
  return protocol.replayable(fixture.request ?? protocol.build(fillPrompt(prompt, fixture)));
}
