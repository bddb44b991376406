import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { Confirm } from '../parts/dialog.tsx';
import { Button } from '../parts/form.tsx';
import { keepEntry } from './entries.ts';

export function Discard({ id }: { id: string }): JSX.Element {
  const [asking, setAsking] = useState(false);
  return (
    <>
      <Button look="quiet" onClick={() => setAsking(true)}>
        Discard…
      </Button>
      {asking && (
        <Confirm
          title="Discard what you typed"
          verb="Discard"
          danger
          act={async () => keepEntry(id, undefined)}
          onClose={() => setAsking(false)}
        >
          <p>It is kept nowhere else. The item itself stays as it is.</p>
        </Confirm>
      )}
    </>
  );
}
