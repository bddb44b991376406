import { type Static, type TString, Type } from '@sinclair/typebox';

const closed = { additionalProperties: false } as const;

const pointer = (description: string): TString =>
  Type.String({ pattern: '^(/.*)?$', title: 'a JSON pointer, which starts with /', description });

const Scalar = Type.Union([Type.String(), Type.Number(), Type.Boolean(), Type.Null()]);

const Values = Type.Union(
  [
    Type.Array(Scalar),
    Type.Object(
      { min: Type.Optional(Type.Number()), above: Type.Optional(Type.Number()), max: Type.Optional(Type.Number()) },
      { ...closed, minProperties: 1 },
    ),
  ],
  { description: 'A list of values, or a range of numbers: at least `min`, more than `above`, at most `max`.' },
);
export type Values = Static<typeof Values>;

const SeveritySpec = Type.Object(
  {
    at: pointer('A JSON pointer to the severity, or "" for the whole reply. `*` is every item; the worst one counts.'),
    levels: Type.Union(
      [
        Type.Array(Scalar, { minItems: 2 }),
        Type.Record(Type.String(), Type.Union([Values, Type.Literal('any')]), { minProperties: 2 }),
      ],
      {
        description:
          'Lowest first: a list of values, or a map from each name to its values. `any` is every value that no other level has.',
      },
    ),
    where: Type.Optional(
      Type.Record(Type.String(), Values, {
        description:
          "The bot's own filter, by JSON pointer. A finding without these values counts as the lowest level.",
      }),
    ),
  },
  { ...closed, description: 'How to read the severity of a reply. Without it, fixtures have no floors.' },
);
export type SeveritySpec = Static<typeof SeveritySpec>;

/** A user's own contract, with its schema already loaded. */
export const ContractSpec = Type.Object(
  {
    schema: Type.Union([Type.Record(Type.String(), Type.Unknown()), Type.Literal('request')], {
      description: "The JSON Schema or TypeBox schema that every reply must pass, or `request` for each request's own.",
    }),
    format: Type.Optional(
      Type.Union([Type.Literal('json'), Type.Literal('yaml'), Type.Literal('text')], {
        description: 'How the reply is written: json (the default), yaml, or text for a bare label.',
      }),
    ),
    tool: Type.Optional(
      Type.String({ minLength: 1, description: "The name of the tool whose call's arguments are the payload." }),
    ),
    agent: Type.Optional(
      Type.Boolean({ description: 'A reply that calls other tools is a step, and is delivered whole.' }),
    ),
    optional: Type.Optional(
      Type.Boolean({
        description:
          'With agent and tool: the agent may end without calling the tool, which counts as the lowest level.',
      }),
    ),
    severity: Type.Optional(SeveritySpec),
    grounded: Type.Optional(
      Type.Array(pointer('A JSON pointer, in which `*` is every item.'), {
        description: 'Values that must stand in the request, such as the files that findings name.',
      }),
    ),
    label: Type.Optional(
      pointer("A JSON pointer to the label whose mix is watched for drift. The default is the schema's one enum."),
    ),
    path: Type.Optional(pointer('A JSON pointer to the file that a reply is about, for the recall list.')),
  },
  closed,
);
export type ContractSpec = Static<typeof ContractSpec>;
