import type { ApiName, Contract, Fixture, Notice, Prompt } from '../contract/types.ts';
import type { Auth } from './auth.ts';
import type { Job } from './jobs.ts';

/** The configuration as the rest of the code sees it: checked, with defaults filled in and every duration in milliseconds. */
export interface Config {
  /** The file that it came from; undefined when it came from the environment. */
  file: string | undefined;
  listen: { host: string; port: number };
  store: StoreConfig;
  /** The folder for what belongs to this machine, such as a generated admin token. The embedded store's folder, if there is one. */
  stateDir: string;
  auth: Auth;
  models: ReadonlyMap<string, Model>;
  routes: ReadonlyMap<string, Route>;
  timeouts: Timeouts;
  canary: CanaryConfig;
  limits: Limits;
  alerts: AlertSink[];
  /** Where people reach this gateway, for links in alerts. */
  publicUrl: string | undefined;
  log: { level: 'debug' | 'info' | 'warn' | 'error' | 'silent' };
  /** From HTTP_PROXY, HTTPS_PROXY and NO_PROXY. */
  proxy: { http?: string; https?: string; none?: string };
}

export type StoreConfig = { kind: 'embedded'; dir: string } | RedisConfig;

export interface RedisConfig {
  kind: 'redis';
  prefix: string;
  topology:
    | { kind: 'standalone'; host: string; port: number }
    | { kind: 'sentinel'; name: string; sentinels: Address[]; sentinelPassword?: string }
    | { kind: 'cluster'; nodes: Address[] };
  db: number;
  username?: string;
  password?: string;
  /** PEM text, not paths. Empty for TLS with the system's authorities. */
  tls?: { ca?: string; cert?: string; key?: string };
}

export interface Address {
  host: string;
  port: number;
}

export interface Provider {
  name: string;
  /** With no trailing slash, query or credentials. */
  baseUrl: string;
  apiKey: string | undefined;
  /** Names in lower case. */
  headers: Record<string, string>;
  query: Record<string, string>;
  rpm: number | undefined;
  /** Undefined for a provider that speaks whatever a client does. */
  apis?: readonly ApiName[] | undefined;
}

export interface Model {
  name: string;
  provider: Provider;
  id: string;
  /** Request fields to set; null drops one. */
  params: Record<string, unknown>;
  /** Per million tokens. */
  price: { input: number; output: number; cachedInput?: number; cacheWrite?: number } | undefined;
  maxPromptChars: number | undefined;
  skipFixtures: readonly string[];
  templateOpensThink: boolean;
}

export interface Route {
  name: string;
  /** The API that the route or its preset names for the canary. `protocolFor` gives the one that a model is asked in. */
  api: ApiName | undefined;
  /** With `own`, it obeys only the halts from its own fixtures, and those by hand. */
  halts: 'all' | 'own';
  mode: 'enforce' | 'observe';
  /** Models that get a copy of this share of its requests. */
  shadow: { models: Model[]; sample: number; proposeFixtures: boolean } | undefined;
  models: Model[];
  fallback: Model[];
  aliases: string[];
  match: string | undefined;
  default: boolean;
  job: Job | undefined;
  secondOpinion: boolean;
  crossCheck: 'auto' | 'always' | 'off';
  /** Undefined for `contract: none`. */
  contract: Contract | undefined;
  prompt: Prompt | undefined;
  /** Empty when the route needs no proof. */
  fixtures: Fixture[];
  notice: Notice | undefined;
  /** Where a preset's prose prompts go: a twin named `NAME.prose` with no contract, which is not listed in `routes`. */
  prose: { route: Route; accepts(firstMessage: string): boolean } | undefined;
}

export interface Timeouts {
  /** One call to one model. */
  attempt: number;
  /** One request, over all its attempts. */
  total: number;
  /** From sending a streamed request to its first token. */
  firstToken: number;
  /** Between two tokens of a stream. */
  stall: number;
  /** How long a request with nowhere else to go waits for a failing model to recover. */
  outage: number;
  /** How long a request waits for a model's first run. */
  firstRun: number;
  /** How long a request waits for a store that is out of reach. */
  store: number;
  /** The longest that a client hears nothing while it waits for a judged reply; 0 for no limit. */
  keepAlive: number;
  /** How long a client may take to send its request, or leave a reply unread. */
  client: number;
}

export interface CanaryConfig {
  schedule: string;
  timezone: string;
  retryAfter: number;
  minGap: number;
  confirmAfter: number;
  extraRunsPerDay: number;
  onMiss: 'halt' | 'recheck';
  probes: 'always' | 'auto' | 'off';
}

export interface Limits {
  requestBytes: number;
  replyBytes: number;
  /** Of arrays and objects in a request. */
  nesting: number;
  requestsInFlight: number;
  bytesInFlight: number;
  /** For each client, on each replica. */
  requestsPerMinute: number;
  queueItems: number;
  queueBytes: number;
  /** Turns that are remembered, to keep each conversation on its model. */
  conversations: number;
  /** Deliveries kept for each model. */
  ledger: number;
}

export type AlertSink =
  | { type: 'slack'; url: string }
  | { type: 'pagerduty'; routingKey: string; url: string }
  | { type: 'webhook'; url: string; secret: string };
