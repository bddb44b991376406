import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { ItemPage } from '../../../queue/reading.ts';
import { call, withQuery } from '../api.ts';
import { count, counted, visible } from '../format.ts';
import { useAct } from '../load.ts';
import { Button } from '../parts/form.tsx';
import { Callout, Refused } from '../parts/states.tsx';
import { linkTo } from '../place.ts';
import { type BulkAction, BulkDialog, type BulkResults } from './bulk.tsx';
import { useKeys } from './keys.tsx';

const FAILURES_LISTED = 5;

interface SelectionProps {
  filter: Record<string, string>;
  selected: ReadonlySet<string>;
  /** How many items the filter finds. */
  total: number;
  onSelect(ids: string[]): void;
  onClosed(ids: string[]): void;
}

async function everyId(filter: Record<string, string>): Promise<string[]> {
  const ids: string[] = [];
  let cursor: string | undefined;
  do {
    const page = await call<ItemPage>('GET', withQuery('admin/queue', { ...filter, cursor, limit: '500' }));
    ids.push(...page.items.map(({ id }) => id));
    cursor = page.next ?? undefined;
  } while (cursor);
  return ids;
}

/** What can be done with the selected items, and what the last such act left undone. */
export function Selection({ filter, selected, total, onSelect, onClosed }: SelectionProps): JSX.Element {
  const [action, setAction] = useState<BulkAction>();
  const [failures, setFailures] = useState<BulkResults>([]);
  const { busy, refusal, run } = useAct();
  const any = selected.size > 0;
  const begin = (chosen: BulkAction) => (): void => {
    setFailures([]);
    setAction(chosen);
  };
  useKeys({ r: any && begin('retry'), d: any && begin('dismiss') });
  const record = (results: BulkResults): void => {
    onClosed(results.filter(({ done, code }) => done || code === 'already_closed').map(({ id }) => id));
    setFailures((earlier) => [...earlier, ...results.filter(({ done }) => !done)]);
  };
  return (
    <>
      {any && (
        <section class="selection row spread" aria-label="Selection">
          <div class="row">
            <strong>{count(selected.size)} selected</strong>
            {selected.size < total && (
              <Button look="quiet" disabled={busy} onClick={() => run(() => everyId(filter).then(onSelect))}>
                Select all {count(total)}
              </Button>
            )}
            <Button look="quiet" onClick={() => onSelect([])}>
              Clear
            </Button>
          </div>
          <div class="row">
            <Button hint="r" onClick={begin('retry')}>
              Retry…
            </Button>
            <Button hint="d" onClick={begin('dismiss')}>
              Dismiss…
            </Button>
          </div>
        </section>
      )}
      <Refused refusal={refusal} />
      {failures.length > 0 && (
        <Callout tone="warn" alert>
          <div class="row spread">
            <strong>That did not work for {counted(failures.length, 'item')}.</strong>
            <Button look="quiet" onClick={() => setFailures([])}>
              Hide
            </Button>
          </div>
          {failures.slice(0, FAILURES_LISTED).map(({ id, message = '' }) => (
            <p key={id}>
              {visible(message)} <a href={linkTo('queue', id)}>Open</a>
            </p>
          ))}
        </Callout>
      )}
      {action && (
        <BulkDialog action={action} ids={[...selected]} onResults={record} onClose={() => setAction(undefined)} />
      )}
    </>
  );
}
