import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { Recall } from '../../../registry/ledger.ts';
import { count, counted, dayAndClock, NONE, visible } from '../format.ts';
import { useLoad } from '../load.ts';
import { download } from '../parts/download.ts';
import { Button } from '../parts/form.tsx';
import { Card, Table } from '../parts/layout.tsx';
import { Pager, usePages } from '../parts/pager.tsx';
import { Callout, Empty, Loaded } from '../parts/states.tsx';
import { csvOf } from './csv.ts';

const ROWS_SHOWN = 10;
const FIELDS = ['at', 'requestId', 'client', 'route', 'model', 'severity', 'path'] as const;

interface RecallProps {
  model: string;
  path: string;
  haltId: string | undefined;
}

function Deliveries({ model, recall: { items, since, truncated } }: { model: string; recall: Recall }): JSX.Element {
  const [sought, setSought] = useState('');
  const found = useMemo(() => {
    const text = sought.trim().toLowerCase();
    return text ? items.filter((item) => FIELDS.some((field) => item[field]?.toLowerCase().includes(text))) : items;
  }, [items, sought]);
  const { page, back, forward, reset } = usePages(Math.ceil(found.length / ROWS_SHOWN));
  const first = page * ROWS_SHOWN;
  const period = since ? `since its clean run of ${dayAndClock(since)}` : 'with no clean run before them';
  return (
    <>
      {truncated && (
        <Callout tone="warn">
          <strong>This list is cut short.</strong> The ledger is capped, and has dropped earlier deliveries that belong
          here.
        </Callout>
      )}
      {items.length === 0 ? (
        <Empty title="Nothing to review again">The ledger has no deliveries {since && period}.</Empty>
      ) : (
        <>
          <div class="row spread">
            <p>
              <strong>{counted(items.length, 'reply', 'replies')}</strong> {period}.
            </p>
            <div class="row">
              <input
                type="search"
                aria-label="Search the recall list"
                placeholder="Path, severity, client…"
                onInput={(event) => {
                  setSought(event.currentTarget.value);
                  reset();
                }}
              />
              <Button
                onClick={() => download(`recall-${model}${truncated ? '-cut-short' : ''}.csv`, csvOf(FIELDS, items))}
              >
                Download CSV
              </Button>
            </div>
          </div>
          {found.length === 0 ? (
            <Empty title="No delivery matches" />
          ) : (
            <Table
              rows={found.slice(first, first + ROWS_SHOWN)}
              columns={{
                Path: ({ path }) => visible(path ?? NONE),
                Severity: ({ severity }) => severity ?? NONE,
                Delivered: ({ at }) => dayAndClock(at),
                Client: ({ client }) => client,
                Route: ({ route }) => route,
                Request: ({ requestId }) => <code>{requestId}</code>,
              }}
            />
          )}
          <Pager back={back} forward={forward}>
            {count(first + 1)} to {count(Math.min(first + ROWS_SHOWN, found.length))} of {count(found.length)}
          </Pager>
        </>
      )}
    </>
  );
}

function RecallList({ model, path, haltId, asked }: RecallProps & { asked: number }): JSX.Element {
  const load = useLoad<Recall>(path, { version: `${haltId} ${asked}` });
  return <Loaded load={load}>{(recall) => <Deliveries model={model} recall={recall} />}</Loaded>;
}

/** The list can run to megabytes, so it is never polled, and is read unasked only for a halted model. */
export function RecallCard(props: RecallProps): JSX.Element {
  const [asked, setAsked] = useState(0);
  const shown = asked > 0 || props.haltId !== undefined;
  return (
    <Card
      title="Recall list"
      about="What it delivered after its last clean run and before its latest halt, if any. Someone should review these again."
      tools={<Button onClick={() => setAsked(asked + 1)}>{shown ? 'Refresh' : 'Show the list'}</Button>}
    >
      {shown && <RecallList {...props} asked={asked} />}
    </Card>
  );
}
