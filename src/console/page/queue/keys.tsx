import type { JSX } from 'preact';
import { useLayoutEffect } from 'preact/hooks';
import { Dialog } from '../parts/dialog.tsx';

const SHORTCUTS = {
  j: 'Next item',
  k: 'Previous item',
  a: 'Go to the answer form',
  'Ctrl+Enter': 'Resolve',
  'Ctrl+Shift+Enter': 'Resolve and make a fixture',
  Escape: 'Leave the form, keeping what you typed',
  r: 'Retry the item, or the selection',
  d: 'Dismiss the item, or the selection',
  f: 'Make a fixture of a resolved item',
  x: 'Select the item',
  X: 'Select the whole page',
  '?': 'Show these keys',
};
type Shortcut = keyof typeof SHORTCUTS;

/** A letter typed into a form is never a shortcut. */
function shortcutOf({ key, target, ctrlKey, metaKey, altKey, shiftKey }: KeyboardEvent): string | undefined {
  if (altKey || document.querySelector('dialog[open]')) return undefined;
  if (ctrlKey || metaKey) return `Ctrl+${shiftKey ? 'Shift+' : ''}${key}`;
  return key !== 'Escape' && (target as Element).closest('form, select, [type=search]') ? undefined : key;
}

export function useKeys(acts: Partial<Record<Shortcut, (() => unknown) | false>>): void {
  useLayoutEffect(() => {
    const listener = (event: KeyboardEvent): void => {
      const shortcut = shortcutOf(event) as Shortcut;
      const act = acts[shortcut];
      // A key that is held down may move, but must not act on item after item.
      if (!act || (event.repeat && shortcut !== 'j' && shortcut !== 'k')) return;
      event.preventDefault();
      act();
    };
    addEventListener('keydown', listener);
    return () => removeEventListener('keydown', listener);
  });
}

export function KeyHelp({ onClose }: { onClose(): void }): JSX.Element {
  return (
    <Dialog title="Keyboard shortcuts" onClose={onClose}>
      <dl class="keys">
        {Object.entries(SHORTCUTS).map(([key, does]) => (
          <div key={key} class="row spread">
            <dt>{does}</dt>
            <dd>
              <kbd>{key}</kbd>
            </dd>
          </div>
        ))}
      </dl>
      <p class="muted small">In the form, Tab moves on, and Space or an arrow key chooses. ⌘ works as Ctrl.</p>
    </Dialog>
  );
}
