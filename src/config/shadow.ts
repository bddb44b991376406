import { type Static, Type } from '@sinclair/typebox';
import type { ConfigPath } from './config-path.ts';
import { defaulted, flag, section, share, text } from './fields.ts';
import { lookUp } from './models.ts';
import type { Model, Route } from './types.ts';

export const ShadowSettings = section('Models that get a copy of the requests. Their replies are never delivered.', {
  models: Type.Array(text('A name under models.'), { description: 'The candidates.', minItems: 1 }),
  sample: defaulted(share('The share of requests that each of them gets.'), 1),
  proposeFixtures: defaulted(
    flag('Stores a request as an advisory fixture when two models give it the highest severity.'),
    false,
  ),
});

export function shadowOf(
  given: Static<typeof ShadowSettings> | undefined,
  models: Map<string, Model | undefined>,
  place: ConfigPath,
): Route['shadow'] {
  if (!given) return undefined;
  const found = given.models.flatMap((name, index) => {
    const here = place.at('models', index);
    if (given.models.indexOf(name) < index) here.addIssue(`${here.show(name)} is in this list twice`);
    return lookUp(models, name, 'model', here) ?? [];
  });
  return { ...given, models: found };
}
