import { type Static, Type } from '@sinclair/typebox';
import { API_NAMES } from '../contract/types.ts';
import { AuthSettings } from './auth.ts';
import { amount, defaulted, duration, flag, named, oneOf, section, size, text, whole } from './fields.ts';
import { RouteSettings } from './route-schema.ts';

const addresses = (description: string) => Type.Array(text('host:port'), { description, minItems: 1 });

const Store = section('Where halts, proof and held requests are kept. Give one of dir, redis, sentinel and cluster.', {
  dir: Type.Optional(text('The folder of the embedded store. The default store is .canarygate beside this file.')),
  redis: Type.Optional(text('A redis:// or rediss:// URL.')),
  sentinel: Type.Optional(
    section('A Redis that Sentinel watches.', {
      name: text("The master's name."),
      nodes: addresses('The sentinels.'),
      password: Type.Optional(text("The sentinels' own password.")),
    }),
  ),
  cluster: Type.Optional(addresses('Some nodes of a Redis Cluster.')),
  prefix: Type.Optional(text('The start of every Redis key. The default is canarygate.')),
  username: Type.Optional(text('The Redis user.')),
  password: Type.Optional(text('The Redis password.')),
  db: Type.Optional(whole('The Redis database.', 0)),
  tls: Type.Optional(
    Type.Union([
      flag("TLS with the system's authorities."),
      section('TLS with PEM files.', {
        ca: Type.Optional(text('The authority to trust.')),
        cert: Type.Optional(text("The gateway's certificate.")),
        key: Type.Optional(text("The certificate's private key.")),
      }),
    ]),
  ),
});

const Provider = section("An endpoint that speaks OpenAI's or Anthropic's API.", {
  baseUrl: text('The URL up to, but without, /chat/completions, /responses or /messages.'),
  apiKey: Type.Optional(Type.String({ description: 'Sent as a bearer token, or in Messages as x-api-key.' })),
  headers: defaulted(named('Sent with every call.', Type.String()), {}),
  query: defaulted(named("Added to every call's URL.", Type.String()), {}),
  rpm: Type.Optional(whole('Requests a minute that the provider allows.', 1)),
  apis: Type.Optional(
    Type.Array(oneOf('An API.', API_NAMES), {
      minItems: 1,
      uniqueItems: true,
      description: 'The APIs that it has. The default is all.',
    }),
  ),
});

const Model = section('A model at a provider.', {
  provider: text('A name under providers.'),
  id: Type.Optional(text("The provider's name for the model. The default is the model's name here.")),
  params: defaulted(
    named(
      'Request fields to set; null drops one. Those under chat, responses or messages are for that API alone.',
      Type.Unknown(),
    ),
    {},
  ),
  price: Type.Optional(
    section('Per million tokens.', {
      input: amount('Prompt tokens.'),
      output: amount('Reply tokens, reasoning included.'),
      cachedInput: Type.Optional(amount("Prompt tokens read from the provider's cache. The default is input.")),
      cacheWrite: Type.Optional(amount("Prompt tokens written to the provider's cache. The default is input.")),
    }),
  ),
  maxPromptChars: Type.Optional(whole('The longest prompt that this model is given.', 1)),
  skipFixtures: defaulted(Type.Array(text("A fixture's id."), { description: 'Waivers, shown in /state.' }), []),
  templateOpensThink: defaulted(flag('The chat template supplies <think>, so replies hold only </think>.'), false),
});

const Alert = Type.Union([
  section('A Slack incoming webhook.', { type: Type.Literal('slack'), url: text("The webhook's URL.") }),
  section('PagerDuty Events API v2.', {
    type: Type.Literal('pagerduty'),
    routingKey: text("The service's integration key."),
    url: defaulted(text('The Events API endpoint.'), 'https://events.pagerduty.com/v2/enqueue'),
  }),
  section('A signed POST to your own endpoint.', {
    type: Type.Literal('webhook'),
    url: text('Where events are sent.'),
    secret: text('The key that events are signed with.'),
  }),
]);

const Timeouts = section('How long things may take.', {
  attempt: duration('One call to one model. A stream whose tokens flow may take longer.', '300s'),
  total: duration('One request, over all its attempts, waits and streams.', '1h'),
  firstToken: duration('From sending a streamed request to its first token.', '300s'),
  stall: duration('Between two tokens of a stream.', '180s'),
  outage: duration('How long a request with nowhere else to go waits for a failing model to recover.', '75s'),
  firstRun: duration("How long a request waits for a model's first run.", '30s'),
  store: duration('How long a request waits for a store that is out of reach.', '3s'),
  keepAlive: duration('The longest that a client hears nothing while it waits for a judged reply.', '45s'),
  client: duration('How long a client may take to send its request, or leave a reply unread.', '60s'),
});

const Canary = section('When models are tested.', {
  schedule: defaulted(text('A cron expression.'), '17 6 * * *'),
  timezone: defaulted(text("The schedule's IANA time zone."), 'UTC'),
  retryAfter: duration('The wait before a fixture that met a fault is asked again.', '5s'),
  minGap: duration('The least time between two runs of one model.', '5m'),
  confirmAfter: duration('The wait before the run that confirms a contract failure.', '1h'),
  extraRunsPerDay: defaulted(whole('The most runs of one model that live traffic may bring forward in a day.', 0), 8),
  onMiss: defaulted(
    oneOf('What a miss that would halt does: halt, or pause the model and ask the fixture again.', ['halt', 'recheck']),
    'halt',
  ),
  probes: defaulted(
    oneOf('Which models are probed after a run: all, those on a route that names a job, or none.', [
      'always',
      'auto',
      'off',
    ]),
    'always',
  ),
});

const Limits = section('Past a limit, the answer is a quick refusal.', {
  requestBytes: size("One request's body.", '16MB'),
  replyBytes: size('One reply from a provider.', '8MB'),
  nesting: defaulted(whole('The depth of arrays and objects in a request.', 4, 1000), 64),
  requestsInFlight: defaulted(whole('Requests under way on one replica.', 1), 10_000),
  bytesInFlight: size('Bytes of the requests under way on one replica.', '256MB'),
  requestsPerMinute: defaulted(whole('For each client, on each replica.', 1), 1_200_000),
  queueItems: defaulted(whole('Open items in the manual queue.', 1), 100_000),
  queueBytes: size('Bytes of the open items in the manual queue.', '1GB'),
  conversations: defaulted(whole('Turns that are remembered, to keep each conversation on its model.', 1), 100_000),
  ledger: defaulted(whole('Deliveries kept for each model.', 1), 200_000),
});

const Listen = section('Where the gateway serves.', {
  host: defaulted(text('Any address but loopback needs client keys.'), '127.0.0.1'),
  port: defaulted(whole('0 takes a free port.', 0, 65_535), 8080),
});

const Log = section('Logging.', {
  level: defaulted(oneOf('The least level that is written.', ['debug', 'info', 'warn', 'error', 'silent']), 'info'),
});

/** canarygate.yaml. It is also the JSON Schema that editors are given. */
export const ConfigFile = Type.Object(
  {
    listen: defaulted(Listen, {}),
    store: defaulted(Store, {}),
    auth: defaulted(AuthSettings, {}),
    providers: named('Endpoints, by name.', Provider, { minProperties: 1 }),
    models: named('Models, by name.', Model, { minProperties: 1 }),
    routes: named('Routes, by name.', RouteSettings, { minProperties: 1 }),
    timeouts: defaulted(Timeouts, {}),
    canary: defaulted(Canary, {}),
    limits: defaulted(Limits, {}),
    alerts: defaulted(Type.Array(Alert, { description: 'Where events are sent.' }), []),
    publicUrl: Type.Optional(text('Where people reach this gateway, for links in alerts.')),
    log: defaulted(Log, {}),
  },
  {
    description: 'The configuration of canarygate. Keys that start with x- are free, to hold YAML anchors.',
    patternProperties: { '^x-': {} },
    additionalProperties: false,
  },
);

export type Settings = Static<typeof ConfigFile>;
