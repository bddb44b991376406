import type { JSX } from 'preact';
import { visible } from '../format.ts';
import { shared } from '../shared.ts';

const SHOWN_MS = 5000;
const message = shared('');
const failure = shared('');
let timer: number | undefined;

/** Says that an act went through. A failure stays beside what failed. */
export function announce(text: string): void {
  message.set(text);
  clearTimeout(timer);
  timer = window.setTimeout(() => message.set(''), SHOWN_MS);
}

/** For an act that failed after the person had moved on. It stays until they hide it. */
export const reportFailure = (text: string): void => failure.set(text);

export function Toast(): JSX.Element {
  const text = message.use();
  const failed = failure.use();
  return (
    <>
      <div role="status">{text && <p class="toast">{text}</p>}</div>
      {failed && (
        <div class="late callout bad row spread" role="alert">
          <span>An earlier act failed. {visible(failed)}</span>
          <button type="button" onClick={() => failure.set('')}>
            Hide
          </button>
        </div>
      )}
    </>
  );
}
