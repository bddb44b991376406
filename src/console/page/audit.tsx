import type { JSX } from 'preact';
import type { AuditPage } from '../../http/admin-audit.ts';
import type { AuditEntry } from '../../models/audit.ts';
import { may, withQuery } from './api.ts';
import { dayAndClock, visible } from './format.ts';
import type { Label } from './labels.ts';
import { useLoad } from './load.ts';
import { PageHead, Table } from './parts/layout.tsx';
import { Badge } from './parts/marks.tsx';
import { CursorPager, useCursor } from './parts/pager.tsx';
import { Empty, Loaded } from './parts/states.tsx';
import { linkTo } from './place.ts';

/** `page` shows the act's subject, where that still exists. */
const ACTS: Record<AuditEntry['action'], { label: Label; page?: string }> = {
  halt: { label: ['Halted', 'bad'], page: 'models' },
  suspend: { label: ['Suspended', 'bad'], page: 'models' },
  strike: { label: ['Struck', 'warn'], page: 'models' },
  forgive: { label: ['Forgave a miss', 'plain'], page: 'models' },
  promote: { label: ['Promoted', 'good'], page: 'models' },
  force_promote: { label: ['Promoted by force', 'warn'], page: 'models' },
  restore_halt: { label: ['Restored a halt', 'bad'], page: 'models' },
  run_canary: { label: ['Ran the canary', 'plain'] },
  resolve: { label: ['Resolved', 'good'], page: 'queue' },
  dismiss: { label: ['Dismissed', 'plain'], page: 'queue' },
  retry: { label: ['Retried', 'plain'], page: 'queue' },
  add_fixture: { label: ['Added a fixture', 'plain'], page: 'fixtures' },
  capture_fixture: { label: ['Ordered a capture', 'plain'] },
  confirm_fixture: { label: ['Confirmed a fixture', 'good'], page: 'fixtures' },
  remove_fixture: { label: ['Removed a fixture', 'plain'] },
};

export function AuditTable({ items }: { items: AuditEntry[] }): JSX.Element {
  if (items.length === 0)
    return <Empty title="Nothing has happened yet">Halts, promotions and work on the queue are recorded here.</Empty>;
  return (
    <Table
      rows={items}
      columns={{
        What: ({ action }) => <Badge label={ACTS[action].label} />,
        Subject: ({ action, subject }) => {
          const { page } = ACTS[action];
          return page && (page === 'models' || may('reviewer')) ? (
            <a href={linkTo(page, subject)}>{subject}</a>
          ) : (
            subject
          );
        },
        Who: ({ by }) => by,
        When: ({ at }) => (
          <time dateTime={at} title={at}>
            {dayAndClock(at)}
          </time>
        ),
        ...(may('reviewer') && { Why: ({ reason }: AuditEntry) => reason && visible(reason) }),
      }}
    />
  );
}

export function AuditLog(): JSX.Element {
  const cursor = useCursor();
  const log = useLoad<AuditPage>(withQuery('admin/audit', { cursor: cursor.at }), { everyMs: 5000 });
  return (
    <>
      <PageHead title="Audit log" about="Who did what, newest first." />
      <section class="card">
        <Loaded load={log}>{({ items }) => <AuditTable items={items} />}</Loaded>
        <CursorPager cursor={cursor} next={log.data?.next} words={['Newer', 'Older']} />
      </section>
    </>
  );
}
