import type { JSX } from 'preact';
import { useMemo, useRef, useState } from 'preact/hooks';
import type { Recall } from '../../../models/recall.ts';
import { describePeriod } from '../../../models/recall-period.ts';
import type { Delivered } from '../../../usage/ledger.ts';
import { refMatcher } from '../../../usage/ref.ts';
import { withQuery } from '../api.ts';
import { count, counted, dayAndClock, NONE, visible } from '../format.ts';
import { useLoad } from '../load.ts';
import { download } from '../parts/download.ts';
import { Button, Select } from '../parts/form.tsx';
import { Card, Table } from '../parts/layout.tsx';
import { Pager, usePages } from '../parts/pager.tsx';
import { Callout, Empty, Loaded } from '../parts/states.tsx';
import { ChangeList } from './changes.tsx';
import { csvOf, localTime } from './csv.ts';

const ROWS_SHOWN = 10;
const REASON_CHARS = 80;
const FIELDS = ['at', 'requestId', 'client', 'route', 'model', 'severity', 'path', 'ref'] as const;

interface RecallProps {
  model: string;
  path: string;
  haltId: string | undefined;
}

const ZONE = new Intl.DateTimeFormat().resolvedOptions().timeZone;

function periodOf({ since, halt }: Recall): string {
  if (!halt) return since ? `since its clean run of ${dayAndClock(since)}` : 'so far, with no clean run on record';
  return describePeriod(halt, since, dayAndClock);
}

function save(name: string, items: Recall['items']): void {
  const local = `delivered (${ZONE})`;
  const rows = items.map(
    (item): Record<string, string | null> => ({ ref: null, ...item, [local]: localTime(item.at) }),
  );
  download(`${name}.csv`, csvOf<string>([...FIELDS, local], rows));
}

function Deliveries({ model, recall }: { model: string; recall: Recall }): JSX.Element {
  const { items, halt, truncated } = recall;
  const [sought, setSought] = useState('');
  const found = useMemo(() => {
    const text = sought.trim().toLowerCase();
    const matches = refMatcher(text);
    return text
      ? items.filter((item) =>
          FIELDS.some((field) => (field === 'ref' ? matches(item.ref) : item[field]?.toLowerCase().includes(text))),
        )
      : items;
  }, [items, sought]);
  const { page, back, forward, reset } = usePages(Math.ceil(found.length / ROWS_SHOWN));
  const first = page * ROWS_SHOWN;
  const period = periodOf(recall);
  const promoted =
    halt?.promotedAt && `It was promoted on ${dayAndClock(halt.promotedAt)}, and later replies are not listed.`;
  const otherNames = useMemo(() => items.some((item) => item.model !== model), [items, model]);
  const changes = useMemo(() => {
    const refs = new Set(found.map(({ ref }) => ref));
    return recall.changes.filter(({ ref }) => refs.has(ref));
  }, [recall, found]);
  const filtered = found.length < items.length;
  const file = [
    'recall',
    model,
    halt && localTime(halt.at).replace(/\D/g, '-'),
    filtered && 'matches',
    truncated && 'cut-short',
  ];
  return (
    <>
      {truncated && (
        <Callout tone="warn">
          <strong>This list is cut short.</strong> The ledger is capped, and has dropped earlier deliveries that belong
          here.
        </Callout>
      )}
      {items.length === 0 ? (
        <Empty title="Nothing to review again">
          The ledger has no deliveries {period}. {promoted}
        </Empty>
      ) : (
        <>
          <div class="row spread">
            <p>
              <strong>{counted(items.length, 'reply', 'replies')}</strong> {period}. {promoted}
            </p>
            <div class="row">
              <input
                type="search"
                aria-label="Search the recall list"
                placeholder="Ref, path, severity…"
                onInput={(event) => {
                  setSought(event.currentTarget.value);
                  reset();
                }}
              />
              <Button disabled={found.length === 0} onClick={() => save(file.filter(Boolean).join('-'), found)}>
                {filtered ? `Download ${counted(found.length, 'match', 'matches')}` : 'Download CSV'}
              </Button>
            </div>
          </div>
          <ChangeList changes={changes} />
          {found.length === 0 ? (
            <Empty title="No delivery matches" />
          ) : (
            <Table
              rows={found.slice(first, first + ROWS_SHOWN)}
              columns={{
                Path: ({ path }) => visible(path ?? NONE),
                Severity: ({ severity }) => severity ?? NONE,
                Delivered: ({ at }) => dayAndClock(at),
                ...(changes.length > 0 && {
                  Ref: ({ ref }: Delivered) => <span class="ref">{visible(ref ?? NONE)}</span>,
                }),
                Client: ({ client }) => client,
                ...(otherNames && { Model: (item: Delivered) => item.model }),
                Route: ({ route }) => route,
                Request: ({ requestId }) => <code>{requestId}</code>,
              }}
            />
          )}
          <p class="note">Times are in {ZONE}. The CSV has these in its last column, and UTC in its first.</p>
          <Pager back={back} forward={forward}>
            {count(first + 1)} to {count(Math.min(first + ROWS_SHOWN, found.length))} of {count(found.length)}
          </Pager>
        </>
      )}
    </>
  );
}

function RecallList({ model, path, haltId, asked }: RecallProps & { asked: number }): JSX.Element {
  // A choice lapses at a new halt or a promotion, so that a new halt shows its own list.
  const [choice, setChoice] = useState<{ id: string; during: string | undefined; among: Recall['halts'] }>();
  const chosen = choice?.during === haltId ? choice : undefined;
  const load = useLoad<Recall>(withQuery(path, { halt: chosen?.id }), { version: `${haltId} ${asked}` });
  const halts = load.data?.halts ?? chosen?.among ?? [];
  return (
    <>
      {halts.length > 1 && (
        <div class="row which-halt">
          <Select
            label="Which halt"
            value={chosen?.id ?? load.data?.halt?.id ?? ''}
            options={halts.map(({ id, at, reason, route }) => [
              id,
              `${route ? 'Suspension' : 'Halt'} of ${dayAndClock(at)}: ${visible(reason).slice(0, REASON_CHARS)}`,
            ])}
            onPick={(id) => setChoice({ id, during: haltId, among: halts })}
          />
        </div>
      )}
      <Loaded load={load}>{(recall) => <Deliveries key={recall.halt?.id} model={model} recall={recall} />}</Loaded>
    </>
  );
}

/** The list can run to megabytes, so it is never polled, and is read unasked only for a halted model. */
export function RecallCard(props: RecallProps): JSX.Element {
  const [asked, setAsked] = useState(0);
  // It stays through the promotion, since the review of these replies may not be over.
  const wasHalted = useRef(false);
  wasHalted.current ||= props.haltId !== undefined;
  const shown = asked > 0 || wasHalted.current;
  return (
    <Card
      title="Recall list"
      about="Each halt has a list of the replies that no clean run vouches for. Someone should review those again."
      tools={<Button onClick={() => setAsked(asked + 1)}>{shown ? 'Refresh' : 'Show the list'}</Button>}
    >
      {shown && <RecallList {...props} asked={asked} />}
    </Card>
  );
}
