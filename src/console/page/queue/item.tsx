import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { ItemDetail } from '../../../admin/item-view.ts';
import { entries, keepEntry } from '../answer/entries.ts';
import { AnswerForm, answerForm, focusIn } from '../answer/form.tsx';
import { call, refusalOf } from '../api.ts';
import { count, visible } from '../format.ts';
import { HOLD_REASONS, statusOf } from '../labels.ts';
import { useAct, useLoad } from '../load.ts';
import { Confirm } from '../parts/dialog.tsx';
import { Button, ReasonField, textOf } from '../parts/form.tsx';
import { Card } from '../parts/layout.tsx';
import { Badge, When } from '../parts/marks.tsx';
import { RequestView } from '../parts/request.tsx';
import { Callout, Loaded, Refused } from '../parts/states.tsx';
import { announce } from '../parts/toast.tsx';
import { Attempts } from './attempts.tsx';
import { useKeys } from './keys.tsx';
import { Outcome } from './outcome.tsx';

interface ItemProps {
  /** While some items are selected, the keys for retry and dismiss act on those. */
  selecting: boolean;
  onClosed(id: string): void;
}

function Item({ item, selecting, onClosed }: ItemProps & { item: ItemDetail }): JSX.Element {
  const { id, contract, status } = item;
  const path = `admin/queue/${id}`;
  const [ruling, resolving] = [useAct(), useAct()];
  const [dismissing, setDismissing] = useState(false);
  const entry = entries.use()[id];
  const open = status === 'open';
  const busy = ruling.busy || resolving.busy;
  const [wasOpen] = useState(open);
  /** The person's own act came second. */
  const [beaten, setBeaten] = useState(false);
  // A colleague's act never takes the form from under the person's hands: their next letters would be shortcuts.
  const typing = entry !== undefined && wasOpen && !beaten;
  const first = `${item.closedBy} ${status} this item first.`;

  /** When a colleague was first, the item stays on the screen with what they did. */
  const close = async (act: string, body: Record<string, unknown>, done: string): Promise<void> => {
    try {
      await call('POST', `${path}/${act}`, body);
    } catch (error) {
      if (refusalOf(error).code !== 'already_closed') throw error;
      if (typeof body.reason === 'string')
        keepEntry(id, { subject: item.subject, raw: false, draft: undefined, text: '', ...entry, note: body.reason });
      return setBeaten(true);
    }
    if (act === 'resolve') keepEntry(id, undefined);
    announce(done);
    onClosed(id);
  };
  const retry = (): unknown => ruling.run(() => close('retry', {}, 'A model answered, and the item is resolved.'));
  const resolve = (answer: () => unknown, fixture: boolean): unknown =>
    resolving.run(async () =>
      close(
        'resolve',
        { answer: answer(), fixture },
        fixture ? 'Resolved, and added as an advisory fixture.' : 'Resolved.',
      ),
    );
  const keyed = open && !busy && !selecting;
  useKeys({
    r: keyed && contract !== null && retry,
    d: keyed && (() => setDismissing(true)),
    a: () => focusIn(answerForm()),
    Escape: () => document.querySelector('main')?.focus({ preventScroll: true }),
    'Ctrl+Enter': !busy && (() => answerForm()?.requestSubmit()),
    'Ctrl+Shift+Enter':
      !busy && (() => answerForm()?.requestSubmit(answerForm()?.querySelector('button[name=fixture]'))),
  });

  return (
    <article class="stack" aria-label="Queue item">
      <header class="row spread">
        <div>
          <h2 class="subject">
            {visible(item.subject)} <Badge label={open ? HOLD_REASONS[item.reason] : statusOf(item)} />
          </h2>
          <p class="muted small">
            From {item.client} on {item.route}, <When at={item.createdAt} />.{' '}
            {item.count > 1 && `Held ${count(item.count)} times. `}
            <code>{id}</code>
          </p>
          {item.ref &&
            [item.ref, ...(item.laterRefs ?? [])].map((ref) => (
              <p key={ref} class="small">
                For <span class="ref">{visible(ref)}</span>
              </p>
            ))}
        </div>
        {open && (
          <div class="row">
            <Button hint="r" disabled={busy || !contract} onClick={retry}>
              {ruling.busy ? 'Retrying…' : 'Retry'}
            </Button>
            <Button hint="d" disabled={busy} onClick={() => setDismissing(true)}>
              Dismiss…
            </Button>
          </div>
        )}
      </header>
      {open && <Refused refusal={ruling.refusal} />}
      {!open && !busy && (beaten || typing) && (
        <Callout tone="warn" alert>
          <div class="row spread">
            <span>
              {first} {entry ? 'What you typed was not sent, and is kept below.' : 'Nothing of yours was saved.'}
            </span>
            {typing && <Button onClick={() => setBeaten(true)}>Compare</Button>}
          </div>
        </Callout>
      )}
      <div class="work">
        <div class="stack">
          <Attempts attempts={item.attempts} message={item.message} />
          <Card title="Request">
            {item.request === null ? (
              <p class="muted">The request and replies were removed to make room.</p>
            ) : (
              <RequestView request={item.request} />
            )}
          </Card>
        </div>
        {!open && !(typing && contract) && <Outcome item={item} entry={entry} />}
        {open && !contract && (
          <Callout tone="warn">Its route is gone or has no contract, so it can only be dismissed.</Callout>
        )}
        {(open || typing) && contract && (
          <AnswerForm item={item} contract={contract} busy={busy} refusal={resolving.refusal} onResolve={resolve} />
        )}
      </div>
      {dismissing && (
        <Confirm
          title="Dismiss this item"
          verb="Dismiss"
          danger
          act={(fields) => close('dismiss', { reason: textOf(fields, 'reason') || undefined }, 'Dismissed.')}
          onClose={() => setDismissing(false)}
        >
          <p>{visible(item.subject)} is closed with no answer, so it stays unreviewed.</p>
          <ReasonField optional />
        </Confirm>
      )}
    </article>
  );
}

/** `listed` is whether the list has the item: it leaves when someone closes it, and is then read again at once. */
export function ItemPane({ id, listed, ...rest }: ItemProps & { id: string; listed: boolean }): JSX.Element {
  const load = useLoad<ItemDetail>(`admin/queue/${encodeURIComponent(id)}`, { everyMs: 15_000, version: `${listed}` });
  return <Loaded load={load}>{(item) => <Item key={id} item={item} {...rest} />}</Loaded>;
}
