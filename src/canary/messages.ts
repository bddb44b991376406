import type { Repeat } from '../models/records.ts';
import type { ModelRates } from './dry-run-report.ts';

// The command line and the console both use these, so this file imports only types.

export const MAX_REPEAT = 100;

const times = (count: number): string => (count === 1 ? 'once' : `${count} times`);

/** What asking a missed fixture again showed. */
export function describeRepeats(repeats: readonly Repeat[]): string {
  const answered = repeats.filter(({ verdict }) => verdict !== 'unanswered').length;
  const passes = repeats.filter(({ verdict }) => verdict === 'pass').length;
  const fault = repeats.find((repeat) => repeat.fault)?.fault;
  if (answered === 0) return `Asked again, it gave no answer: ${fault}.`;
  const rest = fault ? ` Then it gave no answer: ${fault}.` : '';
  const asked = `Asked again ${times(answered)}`;
  if (passes === answered) return `${asked}, it passed each time: this looks like a fluke.${rest}`;
  if (passes === 0) return `${asked}, it missed each time: this is no fluke.${rest}`;
  return `${asked}, it passed ${passes} and missed ${answered - passes}.${rest}`;
}

/** A chance as a share of runs. */
function describeChance(chance: number): string {
  if (chance > 0.995) return chance < 1 ? 'nearly every run' : 'every run';
  if (chance >= 0.1) return `${Math.round(chance * 100)}% of runs`;
  if (chance < 1e-6) return 'no run';
  return `1 run in ${Number((1 / chance).toPrecision(2)).toLocaleString('en')}`;
}

/** How often a dry run's rates would halt a model, and how far they can be trusted. */
export function describeHaltChance({ haltChance, haltChanceAtMost }: ModelRates): string {
  if (!haltChance) return 'It answered no fixture that can halt.';
  if (haltChanceAtMost !== undefined)
    return `It missed nothing that can halt. On this evidence, up to ${describeChance(haltChanceAtMost)} could still have a miss (95% bound).`;
  return `At these rates, ${describeChance(haltChance.halt)} would halt it under onMiss: halt, and ${describeChance(haltChance.recheck)} under onMiss: recheck.`;
}
