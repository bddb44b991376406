import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Evidence } from '../../../admin/evidence.ts';
import type { State } from '../../../admin/state-schema.ts';
import type { FixtureResult, Run } from '../../../models/records.ts';
import { withQuery } from '../api.ts';
import { counted, dayAndClock, NONE } from '../format.ts';
import { TRIGGERS, VERDICTS } from '../labels.ts';
import { useLoad } from '../load.ts';
import { Dialog } from '../parts/dialog.tsx';
import { Card } from '../parts/layout.tsx';
import { type Cursor, CursorPager, useCursor } from '../parts/pager.tsx';
import { Empty, Loaded } from '../parts/states.tsx';
import { type Cell, MARKS, rowsOf } from './grid-rows.ts';
import { Result } from './result.tsx';

interface GridProps {
  evidence: Evidence;
  routes: State['routes'];
}

const STEPS: Record<string, [down: number, right: number]> = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
};

/** The grid is one stop for Tab, and the arrow keys move within it, over any gaps. */
function step(event: KeyboardEvent): void {
  const [down, right] = STEPS[event.key] ?? [];
  const from = (event.target as HTMLElement).closest('td');
  const table = from?.closest('table');
  if (down === undefined || right === undefined || !from || !table) return;
  event.preventDefault();
  const { rowIndex } = from.parentElement as HTMLTableRowElement;
  for (let far = 1; ; far++) {
    const cell = table.rows[rowIndex + down * far]?.cells[from.cellIndex + right * far];
    const button = cell?.querySelector('button');
    button?.focus();
    if (button || !cell) return;
  }
}

function Grid({ evidence: { runs, fixtures }, routes }: GridProps): JSX.Element {
  const [opened, setOpened] = useState<{ run: Run; result: FixtureResult }>();
  if (runs.length === 0) return <Empty title="No run has ended yet">Each run adds a column here.</Empty>;
  const rows = rowsOf(runs, routes);
  const manyRoutes = new Set(rows.map(({ route }) => route)).size > 1;
  const entry = rows[0]?.cells.find(Boolean);
  const button = (cell: Cell): JSX.Element => {
    const { run, result, mark, fell } = cell;
    const { sign, words, tone } = MARKS[mark];
    const said = [result.severity, words, fell && 'lower than the run before'].filter(Boolean).join(', ');
    return (
      <button
        type="button"
        class={`cell ${tone}`}
        tabIndex={cell === entry ? 0 : -1}
        aria-label={`${result.fixture}, ${dayAndClock(run.startedAt)}: ${said}`}
        title={said}
        onKeyDown={step}
        onClick={() => setOpened(cell)}
      >
        {sign} {result.severity ?? words} {fell && mark !== 'below_floor' && '↓'}
      </button>
    );
  };
  return (
    <>
      <div class="scroll">
        <table class="grid">
          <thead>
            <tr>
              <th scope="col">Fixture</th>
              <th scope="col">Floor</th>
              {runs.map(({ id, startedAt, trigger, verdict, unserved }) => (
                <th key={id} scope="col" class="run">
                  <strong class={VERDICTS[verdict][1]}>{VERDICTS[verdict][0]}</strong>
                  <span class="note">{dayAndClock(startedAt)}</span>
                  <span class="note">{unserved ? 'not deployed' : TRIGGERS[trigger]}</span>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map(({ key, route, fixture, floor, advisory, cells }) => (
              <tr key={key}>
                <th scope="row">
                  {fixture}
                  {manyRoutes && <span class="muted"> on {route}</span>}
                  {advisory && <span class="muted"> advisory</span>}
                </th>
                <td class="muted">{floor ?? NONE}</td>
                {cells.map((cell, index) => (
                  <td key={runs[index]?.id}>{cell ? button(cell) : <span class="unasked">not asked</span>}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      <p class="legend">
        {Object.values(MARKS).map(({ sign, words }) => (
          <span key={sign}>{`${sign} ${words}`}</span>
        ))}
        <span>↓ lower than the run before</span>
      </p>
      {opened && (
        <Dialog
          wide
          title={`${opened.result.fixture}, ${dayAndClock(opened.run.startedAt)}`}
          onClose={() => setOpened(undefined)}
        >
          <Result result={opened.result} fixtures={fixtures} />
        </Dialog>
      )}
    </>
  );
}

function OlderRuns({
  path,
  routes,
  cursor,
}: Omit<GridProps, 'evidence'> & { path: string; cursor: Cursor }): JSX.Element {
  const load = useLoad<Evidence>(withQuery(path, { before: cursor.at }));
  return (
    <>
      <Loaded load={load}>{(evidence) => <Grid evidence={evidence} routes={routes} />}</Loaded>
      <CursorPager cursor={cursor} next={load.data?.olderRuns} words={['Newer', 'Older']} />
    </>
  );
}

export function RunGrid({ evidence, routes, path }: GridProps & { path: string }): JSX.Element {
  const cursor = useCursor();
  const waived = evidence.state.waivedFixtures;
  return (
    <Card
      title="Fixtures by run"
      about={`${counted(evidence.state.runs, 'run')}, newest first. A cell opens its reply.${waived.length > 0 ? ` Waived: ${waived.join(', ')}.` : ''}`}
    >
      {cursor.at ? (
        <OlderRuns path={path} routes={routes} cursor={cursor} />
      ) : (
        <>
          <Grid evidence={evidence} routes={routes} />
          <CursorPager cursor={cursor} next={evidence.olderRuns} words={['Newer', 'Older']} />
        </>
      )}
    </Card>
  );
}
