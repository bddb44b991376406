import type { JSX } from 'preact';
import type { Change } from '../../../usage/changes.ts';
import { count, counted, dayAndClock, visible } from '../format.ts';
import { Table } from '../parts/layout.tsx';
import { Pager, usePages } from '../parts/pager.tsx';

const ROWS_SHOWN = 10;

/** The work that a recall list's replies belong to, as the clients named it. */
export function ChangeList({ changes }: { changes: Change[] }): JSX.Element | null {
  const { page, back, forward } = usePages(Math.ceil(changes.length / ROWS_SHOWN));
  if (changes.length === 0) return null;
  return (
    <section class="stack tight" aria-label="Changes to review again">
      <h3>{counted(changes.length, 'change')} to review again</h3>
      <Table
        rows={changes.slice(page * ROWS_SHOWN, (page + 1) * ROWS_SHOWN)}
        columns={{
          Ref: ({ ref }) => <span class="ref">{visible(ref)}</span>,
          Client: ({ client }) => client,
          Replies: ({ deliveries }) => count(deliveries),
          First: ({ firstAt }) => dayAndClock(firstAt),
        }}
      />
      <Pager back={back} forward={forward} />
    </section>
  );
}
