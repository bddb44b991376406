import type { JSX } from 'preact';
import { useEffect, useErrorBoundary, useRef } from 'preact/hooks';
import type { State } from '../../admin/state-schema.ts';
import type { Role } from '../../config/roles.ts';
import type { Me } from '../../http/admin-access.ts';
import { clearStoredEntries } from './answer/entries.ts';
import { may, me, signOut } from './api.ts';
import { AuditLog } from './audit.tsx';
import { ClientsPage } from './clients.tsx';
import { FixturesPage } from './fixtures/page.tsx';
import { count } from './format.ts';
import { HEALTH } from './labels.ts';
import { useLoad } from './load.ts';
import { ModelPage } from './model/page.tsx';
import { Overview } from './overview/page.tsx';
import { Badge } from './parts/marks.tsx';
import { Callout, Empty, Loaded } from './parts/states.tsx';
import { Toast } from './parts/toast.tsx';
import { linkTo, place } from './place.ts';
import { QueuePage } from './queue/page.tsx';
import { ReportPage } from './report/page.tsx';

const TABS = new Map<string, { name: string; role: Role }>([
  ['', { name: 'Overview', role: 'viewer' }],
  ['queue', { name: 'Queue', role: 'reviewer' }],
  ['fixtures', { name: 'Fixtures', role: 'reviewer' }],
  ['clients', { name: 'Clients', role: 'viewer' }],
  ['audit', { name: 'Audit log', role: 'viewer' }],
]);

function Page({ page, subject, state }: { page: string; subject: string; state: State }): JSX.Element {
  const [fault] = useErrorBoundary();
  if (fault)
    return (
      <Callout tone="bad" alert>
        This page could not be drawn: {String(fault)}. Reload it; the gateway may have been upgraded.
      </Callout>
    );
  const needed = TABS.get(page)?.role ?? 'viewer';
  if (!may(needed))
    return (
      <Empty title={`This page needs the role ${needed}`}>
        <a href={linkTo('')}>Go to the overview</a>
      </Empty>
    );
  if (page === 'models' && subject) return <ModelPage name={subject} state={state} />;
  if (page === '' || page === 'models') return <Overview state={state} />;
  if (page === 'queue') return <QueuePage id={subject} routes={state.routes} />;
  if (page === 'fixtures') return <FixturesPage id={subject} routes={state.routes} />;
  if (page === 'report' && subject) return <ReportPage route={subject} />;
  if (page === 'clients') return <ClientsPage />;
  if (page === 'audit') return <AuditLog />;
  return (
    <Empty title="There is no such page">
      <a href={linkTo('')}>Go to the overview</a>
    </Empty>
  );
}

function leave(): void {
  clearStoredEntries();
  signOut('signed_out');
}

export function Shell(): JSX.Element {
  const { page, subject } = place.use();
  const state = useLoad<State>('state', { everyMs: 2000 });
  const caller = useLoad<Me>('admin/me', { everyMs: 10_000 });
  me.set(caller.data);
  const main = useRef<HTMLElement>(null);
  const title = (page === 'models' || page === 'report') && subject ? subject : (TABS.get(page)?.name ?? 'Console');
  useEffect(() => {
    document.title = `${title} · canarygate`;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [title]);
  const open = state.data?.queue.open ?? 0;
  return (
    <>
      <header class="top">
        <a class="brand" href={linkTo('')}>
          <img src="console/icon.svg" alt="" width="24" height="24" />
          canarygate
        </a>
        <nav aria-label="Pages">
          {[...TABS]
            .filter(([, { role }]) => may(role))
            .map(([tab, { name }]) => (
              <a
                key={tab}
                href={linkTo(tab)}
                aria-current={tab === (page === 'models' ? '' : page) ? 'page' : undefined}
              >
                {name}
                {tab === 'queue' && open > 0 && <span class="tally">{count(open)}</span>}
              </a>
            ))}
        </nav>
        <div class="row">
          {state.refusal ? (
            <Badge label={['No contact', 'bad']} />
          ) : (
            state.data && <Badge label={HEALTH[state.data.status]} />
          )}
          {caller.data && (
            <span class="muted small">
              {caller.data.name} ({caller.data.role})
            </span>
          )}
          <button type="button" class="quiet" onClick={leave}>
            Sign out
          </button>
        </div>
      </header>
      <main ref={main} tabIndex={-1} class="page">
        <Loaded load={caller.data ? state : { ...caller, data: undefined }}>
          {(data) => <Page key={`${caller.data?.role} ${title}`} page={page} subject={subject} state={data} />}
        </Loaded>
      </main>
      <Toast />
    </>
  );
}
