import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { BulkReport } from '../../../http/admin-queue.ts';
import { call } from '../api.ts';
import { count, counted } from '../format.ts';
import { Confirm } from '../parts/dialog.tsx';
import { ReasonField, textOf } from '../parts/form.tsx';
import { announce } from '../parts/toast.tsx';

export type BulkAction = 'retry' | 'dismiss';
export type BulkResults = BulkReport['results'];

/** A retry waits for a model, so its batches are small enough to end within a proxy's timeout. */
const ACTIONS = {
  retry: {
    verb: 'Retry',
    done: 'Resolved',
    batch: 4,
    effect: 'Each goes through its route again, and a valid reply resolves it.',
  },
  dismiss: {
    verb: 'Dismiss',
    done: 'Dismissed',
    batch: 100,
    effect: 'They are closed with no answer, so they stay unreviewed.',
  },
};

interface BulkProps {
  action: BulkAction;
  ids: string[];
  onResults(results: BulkResults): void;
  onClose(): void;
}

/** Closing it stops the work after the batch that is under way. */
export function BulkDialog({ action, ids: selected, onResults, onClose }: BulkProps): JSX.Element {
  const { verb, done, batch, effect } = ACTIONS[action];
  const [ids] = useState(selected);
  const [sent, setSent] = useState<number>();
  const stopped = useRef(false);
  useEffect(
    () => () => {
      stopped.current = true;
    },
    [],
  );
  const work = async (fields: FormData): Promise<void> => {
    const reason = textOf(fields, 'reason') || undefined;
    let closed = 0;
    for (let start = sent ?? 0; start < ids.length && !stopped.current; start += batch) {
      setSent(start);
      const body = { action, ids: ids.slice(start, start + batch), reason };
      const { results } = await call<BulkReport>('POST', 'admin/queue/bulk', body);
      closed += results.filter((result) => result.done).length;
      onResults(results);
    }
    announce(`${done} ${count(closed)} of ${counted(ids.length - (sent ?? 0), 'item')}.`);
  };
  return (
    <Confirm
      title={`${verb} ${counted(ids.length, 'item')}`}
      verb={verb}
      danger={action === 'dismiss'}
      act={work}
      onClose={onClose}
    >
      <p>{effect}</p>
      {action === 'dismiss' && <ReasonField optional />}
      {sent !== undefined && (
        <label class="progress">
          <progress value={sent} max={ids.length} />
          {count(sent)} of {count(ids.length)}
        </label>
      )}
    </Confirm>
  );
}
