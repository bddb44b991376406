import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { ItemDetail } from '../../../http/admin-queue.ts';
import { ANSWER_FORM, AnswerForm } from '../answer/form.tsx';
import { call, refusalOf } from '../api.ts';
import { count, visible } from '../format.ts';
import { useAct, useLoad } from '../load.ts';
import { Confirm } from '../parts/dialog.tsx';
import { Button, ReasonField, textOf } from '../parts/form.tsx';
import { Card } from '../parts/layout.tsx';
import { Badge, When } from '../parts/marks.tsx';
import { ChatRequest } from '../parts/request.tsx';
import { Callout, Loaded, Refused } from '../parts/states.tsx';
import { announce } from '../parts/toast.tsx';
import { HOLD_REASONS, ITEM_STATUSES } from '../words.ts';
import { Attempts } from './attempts.tsx';
import { useKeys } from './keys.tsx';
import { Outcome } from './outcome.tsx';

interface ItemProps {
  /** While some items are selected, the keys for retry and dismiss act on those. */
  selecting: boolean;
  onClosed(id: string): void;
}

const answerForm = (): HTMLFormElement | null => document.querySelector(`form#${ANSWER_FORM}`);

function Item({ item, selecting, onClosed }: ItemProps & { item: ItemDetail }): JSX.Element {
  const { id, contract, status } = item;
  const path = `admin/queue/${id}`;
  const [ruling, resolving] = [useAct(), useAct()];
  const [dismissing, setDismissing] = useState(false);
  const [beaten, setBeaten] = useState<{ answer: unknown }>();
  const open = status === 'open';
  const busy = ruling.busy || resolving.busy;

  /** When a colleague was first, the item stays on the screen with what they did. */
  const close = async (act: string, body: Record<string, unknown>, done: string): Promise<void> => {
    try {
      await call('POST', `${path}/${act}`, body);
    } catch (error) {
      if (refusalOf(error).code !== 'already_closed') throw error;
      return setBeaten({ answer: body.answer });
    }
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
    a: () => answerForm()?.querySelector<HTMLElement>('input, textarea, button')?.focus(),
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
            {visible(item.subject)} <Badge label={open ? HOLD_REASONS[item.reason] : ITEM_STATUSES[status]} />
          </h2>
          <p class="muted small">
            From {item.client} on {item.route}, <When at={item.createdAt} />.{' '}
            {item.count > 1 && `Held ${count(item.count)} times. `}
            <code>{id}</code>
          </p>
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
      <Refused refusal={ruling.refusal} />
      <div class="work">
        <div class="stack">
          <Attempts attempts={item.attempts} message={item.message} />
          <Card title="Request">
            <ChatRequest request={item.request} />
          </Card>
        </div>
        {!open && <Outcome item={item} beaten={beaten} />}
        {open && !contract && (
          <Callout tone="warn">Its route is gone or has no contract, so it can only be dismissed.</Callout>
        )}
        {open && contract && (
          <AnswerForm item={item} contract={contract} busy={busy} onResolve={resolve}>
            <Refused refusal={resolving.refusal} />
          </AnswerForm>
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

/** Read again only after the person's own acts, so that the form is never taken from under their hands. */
export function ItemPane({ id, ...rest }: ItemProps & { id: string }): JSX.Element {
  const load = useLoad<ItemDetail>(`admin/queue/${encodeURIComponent(id)}`);
  return <Loaded load={load}>{(item) => <Item key={id} item={item} {...rest} />}</Loaded>;
}
