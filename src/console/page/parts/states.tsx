import type { ComponentChildren, JSX } from 'preact';
import type { Refusal } from '../api.ts';
import { visible } from '../format.ts';
import type { Load } from '../load.ts';
import type { Tone } from '../words.ts';
import { Button } from './form.tsx';

export function Callout(props: { tone: Tone; alert?: boolean; children: ComponentChildren }): JSX.Element {
  return (
    <div class={`callout ${props.tone}`} role={props.alert ? 'alert' : undefined}>
      {props.children}
    </div>
  );
}

/** A violation's message opens with a JSON pointer, which the form shows as a field's name. */
const inWords = (message: string): string =>
  message.replace(/^"\/([\w/-]+)"/, (_, steps: string) => `The field ${steps.replaceAll('/', ' › ')}`);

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
  if (!refusal) return null;
  return (
    <Callout tone="bad" alert>
      {refusal.violations.length === 0 ? (
        visible(refusal.message)
      ) : (
        <>
          <strong>The answer does not pass the contract.</strong>
          <Violations violations={refusal.violations} />
        </>
      )}
    </Callout>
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
