import type { ComponentChildren, JSX } from 'preact';

interface ButtonProps {
  onClick(): unknown;
  look?: 'primary' | 'danger' | 'quiet';
  disabled?: boolean;
  /** The key that does the same. */
  hint?: string;
  children: ComponentChildren;
}

/** A disabled one can still hold the focus, which a natively disabled button would drop. */
export function Button({ onClick, look, disabled, hint, children }: ButtonProps): JSX.Element {
  return (
    <button
      type="button"
      class={look}
      aria-disabled={disabled || undefined}
      aria-keyshortcuts={hint}
      onClick={() => disabled || onClick()}
    >
      {children}
      {hint && (
        <span class="hint" aria-hidden="true">
          {hint}
        </span>
      )}
    </button>
  );
}

interface FormProps {
  class: string;
  id?: string;
  onSend(fields: FormData): unknown;
  children: ComponentChildren;
}

export function Form({ onSend, ...rest }: FormProps): JSX.Element {
  return (
    <form
      {...rest}
      onSubmit={(event) => {
        event.preventDefault();
        onSend(new FormData(event.currentTarget, event.submitter));
      }}
    />
  );
}

export const textOf = (fields: FormData, name: string): string => String(fields.get(name) ?? '').trim();

export function ReasonField({ optional = false }: { optional?: boolean }): JSX.Element {
  return (
    <label class="field">
      <span>
        Reason <span class="muted">{optional && 'optional, '}for the audit log</span>
      </span>
      <input name="reason" required={!optional} pattern=".*\S.*" maxLength={2000} autocomplete="off" autofocus />
    </label>
  );
}

interface SelectProps {
  label: string;
  value: string;
  options: (readonly [value: string, words: string])[];
  onPick(value: string): void;
}

export function Select({ label, value, options, onPick }: SelectProps): JSX.Element {
  return (
    <select aria-label={label} value={value} onChange={(event) => onPick(event.currentTarget.value)}>
      {options.map(([each, words]) => (
        <option key={each} value={each}>
          {words}
        </option>
      ))}
    </select>
  );
}
