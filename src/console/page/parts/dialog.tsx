import type { ComponentChildren, JSX } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';
import { useAct } from '../load.ts';
import { Button, Form } from './form.tsx';
import { Refused } from './states.tsx';

interface DialogProps {
  title: string;
  wide?: boolean;
  onClose(): void;
  children: ComponentChildren;
}

/** Open for as long as it is mounted. The browser traps the focus, gives it back, and closes on Escape. */
export function Dialog({ title, wide, onClose, children }: DialogProps): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    return () => element?.close();
  }, []);
  return (
    <dialog ref={dialog} class={wide ? 'wide' : undefined} aria-labelledby={heading} onCancel={onClose}>
      <header class="row spread">
        <h2 id={heading}>{title}</h2>
        <button type="button" class="quiet" aria-label="Close" onClick={onClose}>
          ✕
        </button>
      </header>
      <div class="stack">{children}</div>
    </dialog>
  );
}

interface ConfirmProps extends DialogProps {
  verb: string;
  danger?: boolean;
  blocked?: boolean;
  act(fields: FormData): Promise<unknown>;
}

/** A dialog that ends in an act. If the gateway refuses, it stays open and says why. */
export function Confirm({ verb, danger, blocked, act, children, ...dialog }: ConfirmProps): JSX.Element {
  const { busy, refusal, run } = useAct();
  return (
    <Dialog {...dialog}>
      <Form class="stack" onSend={(fields) => run(() => act(fields).then(dialog.onClose))}>
        {children}
        <Refused refusal={refusal} />
        <footer class="row end">
          <Button onClick={dialog.onClose}>Cancel</Button>
          <button
            type="submit"
            class={danger ? 'danger solid' : 'primary'}
            disabled={blocked}
            aria-disabled={busy || undefined}
            autofocus={!danger}
          >
            {verb}
          </button>
        </footer>
      </Form>
    </Dialog>
  );
}
