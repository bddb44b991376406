import type { JSX } from 'preact';
import type { ItemDetail } from '../../../admin/item-view.ts';
import { entries } from '../answer/entries.ts';
import { visible } from '../format.ts';
import { useLoad } from '../load.ts';
import { Callout } from '../parts/states.tsx';
import { linkTo } from '../place.ts';

/** For an item that is not in the list, and so may have been closed. `total` changes when one is. */
function Closure({ id, total }: { id: string; total: number | undefined }): JSX.Element | null {
  const { data } = useLoad<ItemDetail>(`admin/queue/${id}`, { version: `${total}` });
  return data?.closedBy ? <>, which {`${data.closedBy} has ${data.status}`}</> : null;
}

interface UnsentProps {
  current: string;
  listed: string[];
  total: number | undefined;
}

/** The way back to what was typed for other items, which may have left the list since. */
export function Unsent({ current, listed, total }: UnsentProps): JSX.Element | null {
  const others = Object.entries(entries.use()).filter(([id]) => id !== current);
  if (others.length === 0) return null;
  return (
    <section aria-label="Unsent answers">
      <Callout tone="warn">
        {others.map(([id, { subject }]) => (
          <p key={id}>
            Your unsent text is kept for <a href={linkTo('queue', id)}>{visible(subject) || id}</a>
            {!listed.includes(id) && <Closure id={id} total={total} />}.
          </p>
        ))}
      </Callout>
    </section>
  );
}
