import type { State } from '../../../admin/state-schema.ts';
import type { FixtureResult, Run } from '../../../models/records.ts';
import type { Tone } from '../labels.ts';

type Mark = FixtureResult['verdict'] | 'above_ceiling' | 'forgiven' | 'disputed';

export const MARKS: Record<Mark, { sign: string; words: string; tone: Tone }> = {
  pass: { sign: '✓', words: 'passed', tone: 'good' },
  below_floor: { sign: '▼', words: 'below its floor', tone: 'bad' },
  contract_failure: { sign: '✕', words: 'violation', tone: 'warn' },
  above_ceiling: { sign: '▲', words: 'above its ceiling', tone: 'plain' },
  forgiven: { sign: '↻', words: 'missed, and forgiven on a recheck', tone: 'warn' },
  disputed: { sign: '≠', words: 'floor disputed by the prompt', tone: 'warn' },
  unanswered: { sign: '?', words: 'no answer', tone: 'plain' },
};

function markOf({ verdict, warnings, forgiven, disputed }: FixtureResult): Mark {
  if (forgiven) return 'forgiven';
  if (disputed) return 'disputed';
  return warnings.includes('above_ceiling') ? 'above_ceiling' : verdict;
}

export interface Cell {
  run: Run;
  result: FixtureResult;
  mark: Mark;
  /** Its severity is under the last one that this fixture got. Drift shows here before it reaches a floor. */
  fell: boolean;
}

interface Row extends Pick<FixtureResult, 'route' | 'fixture' | 'floor' | 'advisory'> {
  key: string;
  /** One for each run; undefined where the run did not ask it. */
  cells: (Cell | undefined)[];
}

/** A row for each fixture that any of `runs`, newest first, asked. The highest floors come first. */
export function rowsOf(runs: readonly Run[], routes: State['routes']): Row[] {
  const rank = (route: string, level = ''): number => routes[route]?.levels.indexOf(level) ?? -1;
  const rows = new Map<string, Row>();
  const lastRanks = new Map<string, number>();
  for (const [column, run] of [...runs.entries()].reverse()) {
    for (const result of run.results) {
      const { route, fixture, floor, advisory, severity } = result;
      const key = `${route} ${fixture}`;
      const cells = rows.get(key)?.cells ?? runs.map((): Cell | undefined => undefined);
      const now = rank(route, severity);
      const fell = now >= 0 && now < (lastRanks.get(key) ?? now);
      if (now >= 0) lastRanks.set(key, now);
      cells[column] = { run, result, fell, mark: markOf(result) };
      rows.set(key, { key, route, fixture, floor, advisory, cells });
    }
  }
  return [...rows.values()].sort(
    (a, b) =>
      a.route.localeCompare(b.route) ||
      Number(a.advisory) - Number(b.advisory) ||
      rank(b.route, b.floor) - rank(a.route, a.floor) ||
      a.fixture.localeCompare(b.fixture),
  );
}
