import type { JSX } from 'preact';
import { Value } from '../parts/value.tsx';
import { Discard } from './discard.tsx';
import type { Entry } from './entries.ts';

/** What was typed for an item that is closed, as it was typed: it need not be a valid answer. */
export function Unused({ id, entry: { draft, text, note } }: { id: string; entry: Entry }): JSX.Element {
  // A trip through JSON drops the fields that were left untouched.
  const parts = JSON.parse(JSON.stringify([draft, text, note].filter(Boolean))) as unknown[];
  return (
    <div class="reply stack tight">
      <h3>Yours, which was not used</h3>
      {parts.map((part, index) => (
        <Value key={index} value={part} />
      ))}
      <div>
        <Discard id={id} />
      </div>
    </div>
  );
}
