import { isDeepStrictEqual } from 'node:util';
import type { Route } from '../config/types.ts';
import type { Plan } from '../registry/plan.ts';
import type { FixtureResult } from '../registry/records.ts';
import { bothCassettes, type Cassette, cassetteKey, storedCassette } from './cassette.ts';
import type { Exam } from './exam.ts';
import type { Heard } from './examiner.ts';
import { marksOf } from './fingerprints.ts';
import { liveSettingsOf, type Settings } from './live-settings.ts';
import { withNonce } from './nonce.ts';
import { type Question, resultOf } from './questions.ts';

type Current = NonNullable<Plan['current']>;

interface Graded {
  result: FixtureResult;
  /** Puts the answer on the cassette, if it belongs there. A halt is stored first. */
  record(): Promise<void>;
}

const JSON_MODE = { type: 'json_object' };

/** Settings that can cut a reply short or vary it, but cannot dictate its severity. */
const NEUTRAL = new Set(['max_completion_tokens', 'max_tokens', 'min_p', 'seed', 'top_k', 'top_p']);

const isNeutral = (name: string, value: unknown): boolean =>
  NEUTRAL.has(name) || (name === 'temperature' && Number(value) <= 1);

const isMiss = ({ verdict }: FixtureResult): boolean => verdict === 'below_floor' || verdict === 'contract_failure';

/**
 * Puts one run's fixtures to a model with the settings that each route's clients send. Only a pass with those settings is a
 * pass. But a client can force a miss, with a tiny `max_tokens` or a schema of its own, so such a miss counts only if it
 * also happens without them. A fixture that passes only without them is unanswered.
 */
export class Asker {
  /** What the replies said of the build that wrote them. */
  readonly marks = new Set<string>();
  /** Why the first fixture that passed only without the clients' settings did not pass with them. */
  mismatch: string | undefined;
  private readonly settings = new Map<Route, Settings>();
  private readonly cassette: Cassette;
  private readonly exam: Exam;
  private readonly current: Current;

  constructor(exam: Exam, current: Current) {
    const stored = storedCassette(exam.store, exam.member, 'fixtures', exam.lease.guard);
    this.cassette = exam.cassette ? bothCassettes(exam.cassette, stored) : stored;
    this.exam = exam;
    this.current = current;
  }

  async ask(question: Question): Promise<Graded> {
    const { route, contract, fixture, body } = question;
    const settings = fixture.request ? {} : await this.settingsOf(route);
    const live = { ...body, ...settings };
    // JSON mode cannot force a miss of a JSON contract, so a model answers for what it does in it.
    const jsonMode = contract.format === 'json' && isDeepStrictEqual(settings.response_format, JSON_MODE);
    const asLive = await this.put(question, live);
    const { heard } = asLive;
    const refused = heard.kind === 'fault' && heard.fault.requestCaused;
    const plain = jsonMode && !refused && !contract.tool ? { ...body, response_format: JSON_MODE } : body;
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
    const { store, member } = this.exam;
    const settings = this.settings.get(route) ?? (await liveSettingsOf(store, route));
    this.settings.set(route, settings);
    // The model's own `params` replace these in every request.
    return Object.fromEntries(Object.entries(settings).filter(([name]) => !(name in member.model.params)));
  }

  /** The cassette's key leaves the nonce out, so that a run which resumes finds its answers. Both asks of a fixture have one nonce. */
  private async put(question: Question, body: Question['body']): Promise<Graded & { heard: Heard }> {
    const { member, examiner } = this.exam;
    const { id, sitting } = this.current;
    const name = `${question.route.name} ${question.fixture.id}`;
    const key = cassetteKey(member, sitting.tape, body, name);
    const replayed = await this.cassette.replay(key);
    const heard = replayed ?? (await examiner.ask(withNonce(body, `${id} ${name}`), question.contract.format));
    if (heard.kind === 'reply') for (const mark of marksOf(heard.completion)) this.marks.add(mark);
    const result = resultOf(member, question, heard);
    const record = async (): Promise<void> => {
      if (!replayed && heard.kind !== 'fault' && heard.kind !== 'filtered') await this.cassette.record(key, heard);
    };
    return { heard, result, record };
  }
}
