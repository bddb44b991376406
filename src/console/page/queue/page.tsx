import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { ItemList as Page } from '../../../admin/item-view.ts';
import type { State } from '../../../admin/state-schema.ts';
import { REF_BYTES } from '../../../usage/ref.ts';
import { withQuery } from '../api.ts';
import { counted } from '../format.ts';
import { HOLD_REASONS, ITEM_STATUSES, type Label } from '../labels.ts';
import { useLoad } from '../load.ts';
import { Button, Select } from '../parts/form.tsx';
import { PageHead } from '../parts/layout.tsx';
import { CursorPager, useCursor } from '../parts/pager.tsx';
import { Empty, Loaded } from '../parts/states.tsx';
import { linkTo, moveTo, place } from '../place.ts';
import { ItemPane } from './item.tsx';
import { KeyHelp, useKeys } from './keys.tsx';
import { ItemList } from './list.tsx';
import { Selection } from './selection.tsx';
import { Unsent } from './unsent.tsx';

/** As in queue.css: from this width the list and an item are side by side. */
const TWO_PANES = '(min-width: 900px)';

const optionsOf = (labels: Record<string, Label>): [string, string][] =>
  Object.entries(labels).map(([value, [words]]) => [value, words]);

export function QueuePage({ id, routes }: { id: string; routes: State['routes'] }): JSX.Element {
  const [filter, setFilter] = useState({ status: 'open', route: '', reason: '', ref: '' });
  const [selected, setSelected] = useState<ReadonlySet<string>>(new Set());
  const [helping, setHelping] = useState(false);
  // Closed from this page, and perhaps still in a list that was read before that.
  const closed = useRef(new Set<string>()).current;
  const cursor = useCursor();
  const load = useLoad<Page>(withQuery('admin/queue', { ...filter, cursor: cursor.at }), { everyMs: 4000 });
  const open = filter.status === 'open';
  const items = load.data?.items.filter((item) => !open || !closed.has(item.id)) ?? [];
  const ids = items.map((item) => item.id);
  const show = (next: string | undefined): void => moveTo(linkTo('queue', next));

  const nextPage = load.data?.next;
  /** Which item to show when a page has loaded: the last, after going back to it by key. */
  const landing = useRef<0 | -1>(0);

  useEffect(() => {
    if (!id && ids.length > 0 && matchMedia(TWO_PANES).matches) show(ids.at(landing.current));
    if (load.data) landing.current = 0;
    if (load.data?.items.length === 0) cursor.back?.();
  }, [id, ids[0], load.data]);

  // A selected item that belongs on this page and is not on it has been closed, or no longer fits the filter.
  useEffect(() => {
    if (!load.data) return;
    const belongs = (each: string): boolean => each > (cursor.at ?? '') && (!nextPage || each <= nextPage);
    setSelected((was) => new Set([...was].filter((each) => ids.includes(each) || !belongs(each))));
  }, [load.data]);

  // Ids sort by time, so an item keeps its place in the order after it has left the list.
  const isAfter = (other: string): boolean => !id || (open ? other > id : other < id);
  const after = (): string | undefined => ids.find((other) => isAfter(other) && !(open && closed.has(other)));
  const before = (): string | undefined => ids.findLast((other) => other !== id && !isAfter(other));
  const onClosed = (done: string[]): void => {
    for (const each of done) closed.add(each);
    setSelected((was) => new Set([...was].filter((each) => !closed.has(each))));
    const { page, subject } = place.get();
    if (page === 'queue' && done.includes(subject)) show(after());
  };
  const toggle = (some: string[]): void => {
    const all = some.every((each) => selected.has(each));
    setSelected(new Set(all ? [...selected].filter((each) => !some.includes(each)) : [...selected, ...some]));
  };
  const refine = (key: keyof typeof filter) => (value: string) => {
    setFilter({ ...filter, [key]: value });
    setSelected(new Set());
    cursor.reset();
    show(undefined);
  };
  const turn = (next: string | undefined, turnPage: (() => void) | undefined): void => {
    if (!next) turnPage?.();
    if (next || turnPage) show(next);
  };
  useKeys({
    j: () => turn(after(), nextPage ? () => cursor.forward(nextPage) : undefined),
    k: () => {
      if (!before() && cursor.back) landing.current = -1;
      turn(before(), cursor.back);
    },
    x: open && ids.includes(id) && (() => toggle([id])),
    X: open && (() => toggle(ids)),
    '?': () => setHelping(true),
  });

  const routeOptions = Object.entries(routes).flatMap(([name, { contract }]) =>
    contract === 'none' ? [] : [[name, name] as const],
  );
  const clear = open && !filter.route && !filter.reason && !filter.ref;
  return (
    <div class={id ? 'queue stack reading' : 'queue stack'}>
      <PageHead title="Queue" about="Requests that got no checked reply, and wait for a person.">
        <Select label="Status" value={filter.status} options={optionsOf(ITEM_STATUSES)} onPick={refine('status')} />
        <Select
          label="Route"
          value={filter.route}
          options={[['', 'Any route'], ...routeOptions]}
          onPick={refine('route')}
        />
        <Select
          label="Held because"
          value={filter.reason}
          options={[['', 'Any reason'], ...optionsOf(HOLD_REASONS)]}
          onPick={refine('reason')}
        />
        <input
          type="search"
          aria-label="Search by ref"
          placeholder="Ref, then Enter"
          maxLength={REF_BYTES}
          onChange={(event) => refine('ref')(event.currentTarget.value.trim())}
          onInput={(event) => event.currentTarget.value === '' && filter.ref && refine('ref')('')}
        />
        <Button hint="?" onClick={() => setHelping(true)}>
          Keys
        </Button>
      </PageHead>
      <Selection
        filter={filter}
        selected={selected}
        total={load.data?.total ?? 0}
        onSelect={(some) => setSelected(new Set(some))}
        onClosed={onClosed}
      />
      <Unsent current={id} listed={open ? ids : []} total={load.data?.total} />
      <div class="panes">
        <div class="card list">
          <Loaded load={load}>
            {({ total }) =>
              items.length === 0 && (nextPage || cursor.at) ? (
                <Empty title="This page's items are closed">The others are on their way.</Empty>
              ) : items.length === 0 ? (
                <Empty title={clear ? 'The queue is clear' : 'No item matches'}>
                  {clear
                    ? 'A request that gets no checked reply will wait here.'
                    : 'Closed items are kept for up to 30 days.'}
                </Empty>
              ) : (
                <>
                  <div class="check head">
                    {open && (
                      <input
                        type="checkbox"
                        aria-label="Select the page"
                        checked={ids.every((each) => selected.has(each))}
                        onChange={() => toggle(ids)}
                      />
                    )}
                    {counted(total, 'item')}, {open ? 'oldest' : 'newest'} first
                  </div>
                  <ItemList items={items} current={id} selected={selected} onToggle={toggle} />
                </>
              )
            }
          </Loaded>
          <CursorPager cursor={cursor} next={nextPage} />
        </div>
        {id && (
          <div class="stack">
            <a class="back" href={linkTo('queue')}>
              ← All items
            </a>
            <ItemPane
              id={id}
              listed={ids.includes(id)}
              selecting={selected.size > 0}
              onClosed={(done) => onClosed([done])}
            />
          </div>
        )}
      </div>
      {helping && <KeyHelp onClose={() => setHelping(false)} />}
    </div>
  );
}
