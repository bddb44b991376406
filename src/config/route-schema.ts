import { type Static, Type } from '@sinclair/typebox';
import { PRESET_NAMES } from '../contract/presets/index.ts';
import { ContractSpec } from '../contract/spec.ts';
import { API_NAMES } from '../contract/types.ts';
import { defaulted, flag, named, oneOf, section, text } from './fields.ts';
import { JOBS } from './jobs.ts';
import { ShadowSettings } from './shadow.ts';

const level = (description: string) => Type.Union([Type.String(), Type.Number(), Type.Boolean()], { description });

export const FixtureSettings = section('A question whose answer is known.', {
  id: text('Unique on its route.'),
  path: Type.Optional(text('Fills {{path}} in the prompt.')),
  diff: Type.Optional(text('Fills {{diff}} in the prompt.')),
  input: Type.Optional(text('Fills {{input}} in the prompt.')),
  request: Type.Optional(named('A whole request, asked in place of the prompt.', Type.Unknown())),
  api: Type.Optional(oneOf("The API that its request is in. The default is the route's, else chat.", API_NAMES)),
  floor: Type.Optional(level('The least severity that a competent reviewer would give.')),
  ceiling: Type.Optional(level('A severity above this is a warning.')),
  expect: Type.Optional(named('Values that the answer must have, by JSON pointer.', Type.Unknown())),
  advisory: Type.Optional(flag('Asked and reported, but unable to strike or halt.')),
});
export type FixtureSettings = Static<typeof FixtureSettings>;

const OwnContract = section('A contract of your own.', {
  ...ContractSpec.properties,
  schema: Type.Union([
    text('A JSON or YAML file, or a JavaScript module that exports a TypeBox schema, or the word request.'),
    named('A JSON Schema.', Type.Unknown()),
  ]),
});

const Prompt = section('What the canary asks.', {
  system: Type.Optional(text('Text, or a file.')),
  user: Type.Optional(text('Text, or a file. {{path}}, {{diff}} and {{input}} are filled from the fixture.')),
  params: Type.Optional(named('Other fields of the request, such as response_format or tools.', Type.Unknown())),
});

const FixtureFile = text('A JSON or YAML file that holds a list of fixtures, or the word shipped.');

export const RouteSettings = section('A pool of models behind one contract.', {
  models: Type.Array(text('A name under models.'), { description: 'The models that share the traffic.', minItems: 1 }),
  fallback: defaulted(
    Type.Array(text('A name under models.'), { description: 'Used when none of models can answer.' }),
    [],
  ),
  aliases: defaulted(Type.Array(text('A name.'), { description: "Values of a request's model that lead here." }), []),
  match: Type.Optional(text("Text that the request's first message must hold.")),
  default: defaulted(flag('Takes the requests that no other route claims.'), false),
  contract: defaulted(
    Type.Union([
      oneOf("A built-in contract, request for each request's own schema, or none.", [
        ...PRESET_NAMES,
        'request',
        'none',
      ]),
      OwnContract,
    ]),
    'review',
  ),
  prompt: Type.Optional(Prompt),
  fixtures: Type.Optional(
    Type.Union([FixtureFile, Type.Array(Type.Union([FixtureFile, FixtureSettings]), { minItems: 1 })], {
      description:
        'A file, a list of files and fixtures, shipped, or none. The default is the shipped set, where it fits.',
    }),
  ),
  notice: Type.Optional(
    Type.Union(
      [
        flag("The built-in contract's own notice."),
        Type.String(),
        Type.Array(Type.Unknown()),
        named('', Type.Unknown()),
      ],
      {
        description: "A hold is sent as this reply, in the bot's own format: true, false or a template.",
      },
    ),
  ),
  api: Type.Optional(
    oneOf("The API that the canary speaks. The default is the preset's, else chat, else the provider's.", API_NAMES),
  ),
  halts: defaulted(
    oneOf('Which halts it obeys: all, or only those from its own fixtures and by hand.', ['all', 'own']),
    'all',
  ),
  mode: defaulted(
    oneOf('With observe, replies are judged, and nothing is held or halted.', ['enforce', 'observe']),
    'enforce',
  ),
  shadow: Type.Optional(ShadowSettings),
  job: Type.Optional(oneOf('Gates the route on the probes.', JOBS)),
  crossCheck: defaulted(
    oneOf("When a low reply waits for a second model's: while its model looks low, always, or never.", [
      'auto',
      'always',
      'off',
    ]),
    'auto',
  ),
  secondOpinion: defaulted(flag('After a violation, ask one other model, once.'), false),
});
export type RouteSettings = Static<typeof RouteSettings>;
