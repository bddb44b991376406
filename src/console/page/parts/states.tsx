import type { ComponentChildren, JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Refusal } from '../api.ts';
import { visible } from '../format.ts';
import type { Tone } from '../labels.ts';
import type { Load } from '../load.ts';
import { Button } from './form.tsx';

export function Callout(props: { tone: Tone; alert?: boolean; children: ComponentChildren }): JSX.Element {
  return (
    <div class={`callout ${props.tone}`} role={props.alert ? 'alert' : undefined}>
      {props.children}
    </div>
  );
}

/** The JSON pointer that a violation's message opens with. */
export const OPENING_POINTER = /^"\/([^"\\]*)"/;

/** A pointer counts a list's entries from 0, and the page from 1. */
const stepInWords = (step: string): string =>
  step === '*' ? 'an entry' : /^\d+$/.test(step) ? `entry ${Number(step) + 1}` : step;

export const inWords = (message: string): string =>
  message.replace(OPENING_POINTER, (_, steps: string) => `The field ${steps.split('/').map(stepInWords).join(' › ')}`);

export function Violations({ violations }: Pick<Refusal, 'violations'>): JSX.Element {
  return (
    <ul class="violations">
      {violations.map(({ code, message }) => (
        <li key={code}>
          {visible(inWords(message))} <code>{code}</code>
        </li>
      ))}
    </ul>
  );
}

export function Refused({ refusal }: { refusal: Refusal | undefined }): JSX.Element | null {
  const box = useRef<HTMLDivElement>(null);
  // An act can be started by a key from anywhere on a long page.
  useLayoutEffect(() => void box.current?.scrollIntoView({ block: 'nearest' }), [refusal]);
  if (!refusal) return null;
  return (
    <div ref={box} class="callout bad" role="alert">
      {refusal.violations.length === 0 ? (
        visible(refusal.message)
      ) : (
        <>
          <strong>The answer does not pass the contract.</strong>
          <Violations violations={refusal.violations} />
        </>
      )}
    </div>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }): JSX.Element {
  return (
    <div class="empty">
      <strong>{title}</strong>
      <p>{children}</p>
    </div>
  );
}

/** A failed refresh is said above the last good data, which stays mounted with whatever was typed into it. */
export function Loaded<T>({ load, children }: { load: Load<T>; children(data: T): ComponentChildren }): JSX.Element {
  const { data, refusal, reload } = load;
  return (
    <>
      {refusal && (
        <Callout tone="bad" alert>
          <div class="row spread">
            <span>
              {visible(refusal.message)} {data !== undefined && 'What is shown may be out of date.'}
            </span>
            <Button onClick={reload}>Try again</Button>
          </div>
        </Callout>
      )}
      {data === undefined && !refusal && (
        <div class="loading" role="status">
          Loading…
        </div>
      )}
      {data !== undefined && children(data)}
    </>
  );
}
