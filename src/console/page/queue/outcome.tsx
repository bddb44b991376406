import type { JSX } from 'preact';
import type { ItemDetail, Withdrawal } from '../../../admin/item-view.ts';
import type { Entry } from '../answer/entries.ts';
import { Unused } from '../answer/unused.tsx';
import { call } from '../api.ts';
import { visible } from '../format.ts';
import { ITEM_STATUSES } from '../labels.ts';
import { useAct } from '../load.ts';
import { Button } from '../parts/form.tsx';
import { Card } from '../parts/layout.tsx';
import { When } from '../parts/marks.tsx';
import { Callout, Refused } from '../parts/states.tsx';
import { announce } from '../parts/toast.tsx';
import { Value } from '../parts/value.tsx';
import { linkTo } from '../place.ts';
import { useKeys } from './keys.tsx';

const WITHDRAWALS: Record<Withdrawal, string> = {
  model_halted: 'The model that wrote it has since been halted.',
  contract_changed: "It does not pass its route's contract as it is now.",
};

/** How an item was closed. `entry` is what this person had typed for it. */
export function Outcome({ item, entry }: { item: ItemDetail; entry: Entry | undefined }): JSX.Element {
  const { id, status, closedBy, closedAt, note, answer, answeredBy, fixture, withdrawn } = item;
  const { busy, refusal, run } = useAct();
  const mayAdd = status === 'resolved' && !fixture && !withdrawn && item.contract !== null && item.request !== null;
  const add = (): unknown =>
    run(() => call('POST', `admin/queue/${id}/fixture`).then(() => announce('Added as an advisory fixture.')));
  useKeys({ f: mayAdd && add });
  return (
    <Card title={`${ITEM_STATUSES[status][0]} by ${closedBy}`} about={closedAt && <When at={closedAt} />}>
      {withdrawn && (
        <Callout tone="bad">
          <strong>This answer is withdrawn.</strong> {WITHDRAWALS[withdrawn]} The client no longer gets it. If it got it
          before, have that request reviewed again.
        </Callout>
      )}
      {note && <p>{visible(note)}</p>}
      {answeredBy && (
        <div class="reply stack tight">
          <h3>
            The {withdrawn && 'withdrawn '}answer{answeredBy !== 'manual' && `, from ${answeredBy}`}
          </h3>
          <Value value={answer} />
        </div>
      )}
      {entry && <Unused id={id} entry={entry} />}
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
