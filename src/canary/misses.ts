import { isLastStrike } from '../models/apply-run.ts';
import { audit } from '../models/audit.ts';
import type { RunPass } from '../models/canary-state.ts';
import { haltMidRun } from '../models/halting.ts';
import { safeguard } from '../models/halts.ts';
import { isOwnRecheck, rechecks } from '../models/rechecks.ts';
import type { FixtureResult, Repeat } from '../models/records.ts';
import type { StandingChange } from '../models/registry.ts';
import { groundsOf, isFailure } from '../models/run-verdict.ts';
import type { ModelSnapshot } from '../models/snapshot.ts';
import { StoreUnavailable } from '../store/store.ts';
import { type FixtureRequest, isResultOf, repeatOf } from './fixture-requests.ts';
import type { FixtureRunner, Graded } from './fixture-runner.ts';
import { decideRecheck, recheckRule } from './recheck-rule.ts';
import type { RunContext } from './run-context.ts';

/** Routes whose misses are counted together. */
interface Group {
  misses: FixtureResult[];
  /** The recheck has found that they are no flukes. */
  confirmed: boolean;
}

/** A route that obeys no other's misses counts its own apart. */
const groupKey = ({ route, observed }: FixtureRequest): string => (observed || route.halts === 'own' ? route.name : '');

const sameFixture = (a: FixtureResult, b: FixtureResult): boolean => a.route === b.route && a.fixture === b.fixture;

/** Asks one run's fixtures, and does what `canary.onMiss` says of each miss that would halt. */
export class MissHandler {
  private readonly groups = new Map<string, Group>();
  private readonly haltedRoutes = new Set<string>();
  /** Misses that faults kept from a verdict. */
  private readonly undecided: FixtureResult[] = [];
  /** The rows of `rechecks` that this run must settle. */
  private readonly paused: Set<string>;
  /** Misses that an earlier run left without a verdict. */
  private readonly carried: FixtureResult[];

  constructor(
    private readonly context: RunContext,
    private readonly run: {
      runner: FixtureRunner;
      pass: RunPass;
      before: ModelSnapshot;
      questions: FixtureRequest[];
    },
  ) {
    const { upstream, registry } = context;
    const own = run.before.rechecks.filter((recheck) => isOwnRecheck(recheck, upstream, registry.upstreams));
    this.paused = new Set(own.map(({ model }) => model));
    this.carried = own
      .flatMap(({ endpoint, missed }) => (endpoint === upstream.endpoint ? missed : []))
      .filter((miss) => registry.isServed(upstream, miss));
  }

  async ask(question: FixtureRequest): Promise<FixtureResult> {
    const { result, record } = await this.firstAnswer(question);
    const recheck = this.context.onMiss === 'recheck' && !this.groupOf(question).confirmed;
    if (recheck && this.wouldHalt(question, result.verdict)) {
      await this.pause(result);
      await record();
      return this.recheck(question, result);
    }
    await this.haltOn([result]);
    await record();
    return result;
  }

  /** Lets the model serve again without waiting for the run's end, once every miss is forgiven and none of `rest` could halt it. */
  async resumeIfSafe(rest: readonly FixtureRequest[]): Promise<void> {
    if (this.context.onMiss === 'halt' || this.paused.size === 0 || this.undecided.length > 0) return;
    if ([...this.groups.values()].some(({ misses, confirmed }) => confirmed && misses.some((miss) => !miss.observed)))
      return;
    const couldHalt = (question: FixtureRequest): boolean =>
      this.wouldHalt(question, 'contract_failure') ||
      (this.wouldHalt(question, 'below_floor') && question.contract.levels.indexOf(question.fixture.floor ?? '') > 0);
    if (rest.some((question) => !question.observed && couldHalt(question))) return;
    await this.edit((edit) => this.settle(edit));
    this.paused.clear();
  }

  /** Ends the pause, but for misses that still lack a verdict. A halt that they led to is stored by then, or with this. */
  async settle({ tx, isServed }: StandingChange): Promise<void> {
    const { routes } = this.run.pass;
    const isOpen = (miss: FixtureResult): boolean =>
      this.undecided.some((each) => sameFixture(each, miss)) ||
      !isServed(this.context.upstream, miss) ||
      (routes !== undefined && !routes.includes(miss.route));
    for (const recheck of await tx.getMany(rechecks, [...this.paused])) {
      if (!recheck) continue;
      const missed = recheck.missed.filter(isOpen);
      if (missed.length > 0) tx.put(rechecks, recheck.model, { ...recheck, missed, stalled: true });
      else tx.delete(rechecks, recheck.model);
    }
  }

  /** A miss that awaits its verdict stands for the first ask. A prompt may dispute a floor only until the model has passed under it. */
  private async firstAnswer(question: FixtureRequest): Promise<Graded> {
    const { runner, before } = this.run;
    const { route, advisory, observed } = question;
    const carried = this.carried.find((miss) => isResultOf(question, miss));
    if (carried) return { result: { ...carried, advisory, observed: observed || undefined }, record: async () => {} };
    const graded = await runner.ask(question);
    return before.bindings.get(route.name)?.lastCleanRun ? graded : runner.excuseIfDisputed(question, graded);
  }

  private wouldHalt(question: FixtureRequest, verdict: FixtureResult['verdict']): boolean {
    const { route, advisory, observed } = question;
    const { before, pass } = this.run;
    if (advisory || !isFailure(verdict)) return false;
    if (verdict === 'below_floor' || this.carried.some((miss) => isResultOf(question, miss))) return true;
    return isLastStrike(before, { route: route.name, observed }, pass);
  }

  private async recheck(question: FixtureRequest, first: FixtureResult): Promise<FixtureResult> {
    const { runner, questions } = this.run;
    const group = this.groupOf(question);
    const rule = recheckRule(
      questions.filter((each) => !each.advisory && groupKey(each) === groupKey(question)).length,
    );
    const repeats: Repeat[] = [];
    const miss: FixtureResult = { ...first, repeats };
    const counts = { fixturesMissed: group.misses.length + 1, misses: 0, passes: 0 };
    while (decideRecheck(rule, counts) === 'ask_again') {
      const { result, record } = await runner.repeat(question, repeats.length + 1);
      await record();
      repeats.push(repeatOf(result));
      if (result.verdict === 'unanswered') {
        this.undecided.push(miss);
        return { ...miss, verdict: 'unanswered', fault: `it missed a fixture, and on asking again ${result.fault}` };
      }
      counts[result.verdict === 'pass' ? 'passes' : 'misses']++;
    }
    // The miss that makes several is not asked again here, and gets its evidence after the halt.
    if (repeats.length === 0) miss.repeats = undefined;
    group.misses.push(miss);
    group.confirmed = decideRecheck(rule, counts) === 'halt';
    // In a run that halts, the earlier misses were no flukes either.
    for (const each of group.misses) each.forgiven = group.confirmed ? undefined : true;
    if (group.confirmed) await this.haltOn(group.misses.toReversed());
    return miss;
  }

  private async pause(miss: FixtureResult): Promise<void> {
    const { upstream, registry } = this.context;
    if (miss.observed || !registry.isServed(upstream, miss)) return;
    const model = upstream.model.name;
    this.paused.add(model);
    await this.editOrHalt([miss], async ({ tx }) => {
      const others = (await tx.get(rechecks, model))?.missed.filter((each) => !sameFixture(each, miss)) ?? [];
      tx.put(rechecks, model, { model, endpoint: upstream.endpoint, missed: [...others, miss], stalled: false });
      safeguard(tx);
    });
  }

  /** Halts at once on a missed floor. Each route's first does, since a route may obey only its own. */
  private async haltOn(results: FixtureResult[]): Promise<void> {
    const misses = results.filter(
      ({ verdict, advisory, observed, route }) =>
        verdict === 'below_floor' && !advisory && !observed && !this.haltedRoutes.has(route),
    );
    if (misses.length === 0) return;
    await this.editOrHalt(misses, (edit) => haltMidRun(edit, this.context.upstream, misses));
    for (const { route } of misses) this.haltedRoutes.add(route);
  }

  /** A miss that the store will not take must still stop the model. */
  private async editOrHalt(misses: FixtureResult[], work: (edit: StandingChange) => Promise<void>): Promise<void> {
    try {
      await this.edit(work);
    } catch (error) {
      const { registry, upstream } = this.context;
      if (error instanceof StoreUnavailable) registry.haltInMemory(upstream, groundsOf(misses));
      throw error;
    }
  }

  private edit(work: (edit: StandingChange) => Promise<void>): Promise<void> {
    return this.context.registry.edit(async (edit) => {
      await this.context.lease.guard(edit.tx);
      await work(edit);
    });
  }

  private groupOf(question: FixtureRequest): Group {
    const group = this.groups.get(groupKey(question)) ?? { misses: [], confirmed: false };
    this.groups.set(groupKey(question), group);
    return group;
  }
}

export function auditForgiven({ tx, now }: StandingChange, model: string, results: readonly FixtureResult[]): void {
  for (const { route, fixture, repeats = [] } of results.filter(({ forgiven, observed }) => forgiven && !observed)) {
    const passes = repeats.filter(({ verdict }) => verdict === 'pass').length;
    const reason = `It missed the fixture ${fixture} on the route ${route}, then passed it ${passes} times of ${repeats.length}.`;
    audit(tx, now, { by: 'canary', action: 'forgive', subject: model, reason });
  }
}
