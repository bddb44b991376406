import type { JSX } from 'preact';
import { useEffect, useErrorBoundary, useRef } from 'preact/hooks';
import type { State } from '../../admin/state-schema.ts';
import { clearStoredEntries } from './answer/entries.ts';
import { signOut } from './api.ts';
import { AuditLog } from './audit.tsx';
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

const TABS = new Map([
  ['', 'Overview'],
  ['queue', 'Queue'],
  ['fixtures', 'Fixtures'],
  ['audit', 'Audit log'],
]);

function Page({ page, subject, state }: { page: string; subject: string; state: State }): JSX.Element {
  const [fault] = useErrorBoundary();
  if (fault)
    return (
      <Callout tone="bad" alert>
        This page could not be drawn: {String(fault)}. Reload it; the gateway may have been upgraded.
      </Callout>
    );
  if (page === 'models' && subject) return <ModelPage name={subject} state={state} />;
  if (page === '' || page === 'models') return <Overview state={state} />;
  if (page === 'queue') return <QueuePage id={subject} routes={state.routes} />;
  if (page === 'fixtures') return <FixturesPage id={subject} routes={state.routes} />;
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
  const main = useRef<HTMLElement>(null);
  const title = page === 'models' && subject ? subject : (TABS.get(page) ?? 'Console');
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
          {[...TABS].map(([tab, name]) => (
            <a key={tab} href={linkTo(tab)} aria-current={tab === (page === 'models' ? '' : page) ? 'page' : undefined}>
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
          <button type="button" class="quiet" onClick={leave}>
            Sign out
          </button>
        </div>
      </header>
      <main ref={main} tabIndex={-1} class="page">
        <Loaded load={state}>{(data) => <Page key={title} page={page} subject={subject} state={data} />}</Loaded>
      </main>
      <Toast />
    </>
  );
}
