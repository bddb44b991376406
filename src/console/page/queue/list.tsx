import type { JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { ListedItem } from '../../../admin/item-view.ts';
import { count, visible } from '../format.ts';
import { HOLD_REASONS, statusOf } from '../labels.ts';
import { When } from '../parts/marks.tsx';
import { linkTo } from '../place.ts';

interface ListProps {
  items: ListedItem[];
  current: string;
  selected: ReadonlySet<string>;
  onToggle(ids: string[]): void;
}

export function ItemList({ items, current, selected, onToggle }: ListProps): JSX.Element {
  const list = useRef<HTMLUListElement>(null);
  useEffect(() => {
    list.current?.querySelector('[aria-current]')?.scrollIntoView({ block: 'nearest' });
    scrollTo(0, 0);
  }, [current]);
  return (
    <ul ref={list} class="items" aria-label="Items">
      {items.map((item) => (
        <li key={item.id}>
          {item.status === 'open' && (
            <input
              type="checkbox"
              aria-label={`Select ${visible(item.subject)}`}
              checked={selected.has(item.id)}
              onChange={() => onToggle([item.id])}
            />
          )}
          <a href={linkTo('queue', item.id)} aria-current={item.id === current ? 'true' : undefined}>
            <span class="name">{visible(item.subject) || '(no text)'}</span>
            {item.ref && <span class="note ref">{visible(item.ref)}</span>}
            <span class="note">
              {item.withdrawn ? <span class="grave">{statusOf(item)[0]}</span> : HOLD_REASONS[item.reason][0]} ·{' '}
              {item.route} · <When at={item.createdAt} />
              {item.count > 1 && ` · ×${count(item.count)}`}
            </span>
          </a>
        </li>
      ))}
    </ul>
  );
}
