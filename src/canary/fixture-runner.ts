import { isDeepStrictEqual } from 'node:util';
import type { FixtureResult } from '../models/records.ts';
import { isFailure } from '../models/run-verdict.ts';
import type { Upstream } from '../models/upstreams.ts';
import { askForAnswer } from '../protocol/final-answer.ts';
import { paramsFor } from '../protocol/params.ts';
import { NEUTRAL_SETTINGS } from '../protocol/request-fields.ts';
import type { Body } from '../protocol/types.ts';
import { type Cassette, cassetteKey, replayOrAsk } from './cassette.ts';
import type { CanaryClient } from './client.ts';
import { underItsRubric } from './disputes.ts';
import { fingerprintsOf } from './fingerprints.ts';
import { type FixtureRequest, resultOf, STEPPED } from './fixture-requests.ts';
import type { Settings } from './live-settings.ts';
import { withNonce } from './nonce.ts';

export interface Graded {
  result: FixtureResult;
  /** Puts the answer on the cassette, if it belongs there. A halt is stored first. */
  record(): Promise<void>;
}

/** `rejected`: the provider would not take the request as it was. */
type Answered = Graded & { rejected: boolean };

const isNeutral = (name: string, value: unknown): boolean =>
  NEUTRAL_SETTINGS.has(name) || (name === 'temperature' && Number(value) <= 1);

/** Puts fixtures to one model, and grades the replies. A miss that is not the model's own leaves its fixture unanswered. */
export class FixtureRunner {
  /** What the replies said of the build that wrote them. */
  readonly fingerprints = new Set<string>();
  /** Why the first fixture that passed only without the clients' settings did not pass with them. */
  mismatch: string | undefined;
  private readonly settings = new Map<FixtureRequest['route'], Settings>();

  constructor(
    private readonly deps: {
      upstream: Upstream;
      client: CanaryClient;
      /** The nonces are drawn from it. */
      runId: string;
      /** `retrying`: an earlier run of this pass left fixtures unanswered. */
      recording?: { cassette: Cassette; id: string; retrying: boolean };
      loadSettings?(question: FixtureRequest): Promise<Settings>;
    },
  ) {}

  /**
   * Asks with the settings that the route's clients send, and only a pass with those is a pass. But a client can force a
   * miss, with a tiny token limit or a schema of its own, so such a miss counts only if it also happens without them.
   */
  ask(question: FixtureRequest, round = 0): Promise<Graded> {
    return this.askAsClientsDo(question, round, (asLive, asConfigured, names) => {
      const why = asLive.fault ?? "it missed a fixture. Put them in the route's prompt.params to make that count";
      const fault = `on the route ${question.route.name}, whose clients send ${names.join(', ')}, ${why}`;
      this.mismatch ??= fault;
      return { ...asConfigured, result: { ...asLive, verdict: 'unanswered', fault } };
    });
  }

  /** Asks a missed fixture again. Here a pass without the clients' settings is a pass, or a client could keep a recheck open. */
  repeat(question: FixtureRequest, round: number): Promise<Graded> {
    return this.askAsClientsDo(question, round, (_asLive, asConfigured) => asConfigured);
  }

  /**
   * A floor holds only under the rubric that it was written for. If the model meets a missed floor under that rubric, then
   * the route's own prompt disputes the floor, and the fixture is unanswered.
   */
  async excuseIfDisputed(question: FixtureRequest, miss: Graded): Promise<Graded> {
    const control = miss.result.verdict === 'below_floor' && underItsRubric(question);
    if (!control) return miss;
    const { result, record } = await this.put(control, control.body, 0);
    if (isFailure(result.verdict)) return miss;
    await this.recordIfRetrying(miss);
    const { severity, floor } = miss.result;
    const disputed = result.verdict === 'pass';
    const fault = disputed
      ? `it was rated ${severity} under the route's own prompt, and met its floor of ${floor} under the built-in one`
      : result.fault;
    return { result: { ...miss.result, verdict: 'unanswered', fault, ...(disputed && { disputed }) }, record };
  }

  private async askAsClientsDo(
    question: FixtureRequest,
    round: number,
    onMismatch: (asLive: FixtureResult, asConfigured: Graded, names: string[]) => Graded,
  ): Promise<Graded> {
    const { contract, fixture, protocol, body } = question;
    const settings = fixture.request ? {} : await this.settingsOf(question);
    const live = { ...body, ...settings };
    // JSON mode cannot force a miss of a JSON contract, so a model answers for what it does in it.
    const jsonMode = contract.format === 'json' && isDeepStrictEqual({ ...settings, ...protocol.jsonMode }, settings);
    const asLive = await this.askPastStep(question, live, round);
    const { rejected, result } = asLive;
    const plain = jsonMode && !rejected && !contract.tool ? { ...body, ...protocol.jsonMode } : body;
    if (!(rejected || isFailure(result.verdict)) || isDeepStrictEqual(live, plain)) return asLive;
    const names = Object.keys(settings).filter((name) => !isDeepStrictEqual(settings[name], plain[name]));
    if (result.verdict === 'below_floor' && names.every((name) => isNeutral(name, settings[name]))) return asLive;

    await this.recordIfRetrying(asLive);
    const asConfigured = await this.askPastStep(question, plain, round);
    return asConfigured.result.verdict === 'pass' ? onMismatch(result, asConfigured, names) : asConfigured;
  }

  /**
   * The canary has no tools to run, so after an agent's step it asks for the answer itself. A recorded request may lack
   * what the agent went to look up, so there only a pass counts.
   */
  private async askPastStep(question: FixtureRequest, body: Body, round: number): Promise<Answered> {
    const first = await this.put(question, body, round);
    if (first.result.fault !== STEPPED) return first;
    await this.recordIfRetrying(first);
    const second = await this.put(question, askForAnswer(question.protocol, body, question.contract.tool), round);
    const { verdict, fault } = second.result;
    if (fault !== STEPPED && !(question.fixture.request && isFailure(verdict))) return second;
    return { ...first, record: () => this.recordIfRetrying(second) };
  }

  /** An answer that decides nothing may be chance, so the next try asks again. After that it is replayed, and not paid for at every try. */
  private async recordIfRetrying({ record }: Graded): Promise<void> {
    if (this.deps.recording?.retrying) await record();
  }

  private async settingsOf(question: FixtureRequest): Promise<Settings> {
    const { upstream, loadSettings } = this.deps;
    const settings = this.settings.get(question.route) ?? (await loadSettings?.(question)) ?? {};
    this.settings.set(question.route, settings);
    // The model's own `params` replace these in every request.
    const params = paramsFor(upstream.model, question.protocol.name);
    return Object.fromEntries(Object.entries(settings).filter(([name]) => !(name in params)));
  }

  /** The cassette's key leaves the nonce out, so that a run which resumes finds its answers. Each round has a nonce of its own. */
  private async put(question: FixtureRequest, body: Body, round: number): Promise<Answered> {
    const { upstream, client, runId, recording } = this.deps;
    const { route, fixture, protocol, contract } = question;
    const name = `${route.name} ${fixture.id}${round > 0 ? ` ${round}` : ''}`;
    const { outcome, record } = await replayOrAsk(
      recording?.cassette,
      cassetteKey(upstream, recording?.id ?? runId, body, name),
      () => client.ask(protocol, withNonce(protocol, body, `${runId} ${name}`), contract.format),
    );
    if (outcome.kind === 'reply') for (const each of fingerprintsOf(outcome.completion)) this.fingerprints.add(each);
    const rejected = outcome.kind === 'fault' && outcome.fault.requestCaused;
    return { result: resultOf(upstream, question, outcome), record, rejected };
  }
}
