import { isDeepStrictEqual } from 'node:util';
import type { Route } from '../config/types.ts';
import type { CanaryState } from '../models/canary-state.ts';
import type { FixtureResult } from '../models/records.ts';
import { NEUTRAL_SETTINGS } from '../protocol/request-fields.ts';
import { bothCassettes, type Cassette, cassetteKey, storedCassette } from './cassette.ts';
import type { CompletedOutcome } from './client.ts';
import { fingerprintsOf } from './fingerprints.ts';
import { type FixtureRequest, resultOf } from './fixture-requests.ts';
import { loadLiveSettings, type Settings } from './live-settings.ts';
import { withNonce } from './nonce.ts';
import type { RunContext } from './run-context.ts';

type Current = NonNullable<CanaryState['current']>;

interface Graded {
  result: FixtureResult;
  /** Puts the answer on the cassette, if it belongs there. A halt is stored first. */
  record(): Promise<void>;
}

const isNeutral = (name: string, value: unknown): boolean =>
  NEUTRAL_SETTINGS.has(name) || (name === 'temperature' && Number(value) <= 1);

const isMiss = ({ verdict }: FixtureResult): boolean => verdict === 'below_floor' || verdict === 'contract_failure';

/**
 * Puts one run's fixtures to a model with the settings that each route's clients send. Only a pass with those settings is a
 * pass. But a client can force a miss, with a tiny token limit or a schema of its own, so such a miss counts only if it
 * also happens without them. A fixture that passes only without them is unanswered.
 */
export class FixtureRunner {
  /** What the replies said of the build that wrote them. */
  readonly marks = new Set<string>();
  /** Why the first fixture that passed only without the clients' settings did not pass with them. */
  mismatch: string | undefined;
  private readonly settings = new Map<Route, Settings>();
  private readonly cassette: Cassette;

  constructor(
    private readonly context: RunContext,
    private readonly current: Current,
  ) {
    const stored = storedCassette(context.store, context.upstream, 'fixtures', context.lease.guard);
    this.cassette = context.cassette ? bothCassettes(context.cassette, stored) : stored;
  }

  async ask(question: FixtureRequest): Promise<Graded> {
    const { route, contract, fixture, protocol, body } = question;
    const settings = fixture.request ? {} : await this.settingsOf(route);
    const live = { ...body, ...settings };
    // JSON mode cannot force a miss of a JSON contract, so a model answers for what it does in it.
    const jsonMode = contract.format === 'json' && isDeepStrictEqual({ ...settings, ...protocol.jsonMode }, settings);
    const asLive = await this.put(question, live);
    const { outcome } = asLive;
    const refused = outcome.kind === 'fault' && outcome.fault.requestCaused;
    const plain = jsonMode && !refused && !contract.tool ? { ...body, ...protocol.jsonMode } : body;
    if (!(refused || isMiss(asLive.result)) || isDeepStrictEqual(live, plain)) return asLive;
    const names = Object.keys(settings).filter((name) => !isDeepStrictEqual(settings[name], plain[name]));
    if (asLive.result.verdict === 'below_floor' && names.every((name) => isNeutral(name, settings[name])))
      return asLive;

    // A first miss may be chance, so it is asked again. After that it is replayed, and not paid for at every try.
    if (this.current.sitting.runs > 0) await asLive.record();
    const asConfigured = await this.put(question, plain);
    if (asConfigured.result.verdict !== 'pass') return asConfigured;
    const why = asLive.result.fault ?? "it missed a fixture. Put them in the route's prompt.params to make that count";
    const fault = `on the route ${route.name}, whose clients send ${names.join(', ')}, ${why}`;
    this.mismatch ??= fault;
    return { ...asConfigured, result: { ...asLive.result, verdict: 'unanswered', fault } };
  }

  private async settingsOf(route: Route): Promise<Settings> {
    const { store, upstream } = this.context;
    const settings = this.settings.get(route) ?? (await loadLiveSettings(store, route));
    this.settings.set(route, settings);
    // The model's own `params` replace these in every request.
    return Object.fromEntries(Object.entries(settings).filter(([name]) => !(name in upstream.model.params)));
  }

  /** The cassette's key leaves the nonce out, so that a run which resumes finds its answers. Both asks of a fixture have one nonce. */
  private async put(
    question: FixtureRequest,
    body: FixtureRequest['body'],
  ): Promise<Graded & { outcome: CompletedOutcome }> {
    const { upstream, client } = this.context;
    const { protocol } = question;
    const { id, sitting } = this.current;
    const name = `${question.route.name} ${question.fixture.id}`;
    const key = cassetteKey(upstream, sitting.tape, body, name);
    const replayed = await this.cassette.replay(key);
    const outcome =
      replayed ?? (await client.ask(protocol, withNonce(protocol, body, `${id} ${name}`), question.contract.format));
    if (outcome.kind === 'reply') for (const mark of fingerprintsOf(outcome.completion)) this.marks.add(mark);
    const result = resultOf(upstream, question, outcome);
    const record = async (): Promise<void> => {
      if (!replayed && outcome.kind !== 'fault' && outcome.kind !== 'filtered')
        await this.cassette.record(key, outcome);
    };
    return { outcome, result, record };
  }
}
