import type { JSX } from 'preact';
import { shared } from '../shared.ts';

const SHOWN_MS = 5000;
const message = shared('');
let timer: number | undefined;

/** Says that an act went through. A failure is never a toast: it stays beside what failed. */
export function announce(text: string): void {
  message.set(text);
  clearTimeout(timer);
  timer = window.setTimeout(() => message.set(''), SHOWN_MS);
}

export function Toast(): JSX.Element {
  const text = message.use();
  return <div role="status">{text && <p class="toast">{text}</p>}</div>;
}
