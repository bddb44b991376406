import type { JSX } from 'preact';
import type { ModelState } from '../../../admin/state-schema.ts';
import { fromNow } from '../format.ts';
import { type Label, TRIGGERS } from '../labels.ts';

export function Badge({ label: [words, tone] }: { label: Label }): JSX.Element {
  return <span class={`badge ${tone}`}>{words}</span>;
}

export function When({ at }: { at: string }): JSX.Element {
  return (
    <time dateTime={at} title={new Date(at).toLocaleString()}>
      {fromNow(at, Date.now())}
    </time>
  );
}

export function RunProgress({ running }: { running: NonNullable<ModelState['running']> }): JSX.Element {
  const { done, total, trigger } = running;
  return (
    <label class="progress">
      <progress value={done} max={Math.max(total, 1)} />
      <span class="small muted">
        Running: {done} of {total} ({TRIGGERS[trigger]})
      </span>
    </label>
  );
}
