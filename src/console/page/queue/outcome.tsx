import type { JSX } from 'preact';
import type { ItemDetail } from '../../../http/admin-queue.ts';
import { call } from '../api.ts';
import { visible } from '../format.ts';
import { useAct } from '../load.ts';
import { Button } from '../parts/form.tsx';
import { Card } from '../parts/layout.tsx';
import { When } from '../parts/marks.tsx';
import { Callout, Refused } from '../parts/states.tsx';
import { announce } from '../parts/toast.tsx';
import { Value } from '../parts/value.tsx';
import { linkTo } from '../place.ts';
import { ITEM_STATUSES } from '../words.ts';
import { useKeys } from './keys.tsx';

/** How an item was closed. `beaten` is this person's own act, which came second. */
export function Outcome({ item, beaten }: { item: ItemDetail; beaten: { answer: unknown } | undefined }): JSX.Element {
  const { id, status, closedBy, closedAt, note, answer, answeredBy, fixture } = item;
  const { busy, refusal, run } = useAct();
  const mayAdd = status === 'resolved' && !fixture && item.contract !== null;
  const add = (): unknown =>
    run(() => call('POST', `admin/queue/${id}/fixture`).then(() => announce('Added as an advisory fixture.')));
  useKeys({ f: mayAdd && add });
  return (
    <Card title={`${ITEM_STATUSES[status][0]} by ${closedBy}`} about={closedAt && <When at={closedAt} />}>
      {beaten && (
        <Callout tone="warn" alert>
          {closedBy} {status} this item first, so nothing of yours was saved.
        </Callout>
      )}
      {note && <p>{visible(note)}</p>}
      {answeredBy && (
        <div class="reply stack tight">
          <h3>{answeredBy === 'manual' ? 'The answer' : `The answer, from ${answeredBy}`}</h3>
          <Value value={answer} />
        </div>
      )}
      {beaten?.answer !== undefined && (
        <div class="reply stack tight">
          <h3>Yours, which was not used</h3>
          <Value value={beaten.answer} />
        </div>
      )}
      <Refused refusal={refusal} />
      {fixture && <a href={linkTo('fixtures', fixture)}>See its fixture</a>}
      {mayAdd && (
        <div>
          <Button hint="f" disabled={busy} onClick={add}>
            Make a fixture
          </Button>
        </div>
      )}
    </Card>
  );
}
