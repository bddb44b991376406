import type { JSX } from 'preact';
import { useContext, useId, useRef } from 'preact/hooks';
import { formatPointer } from '../../../contract/pointer.ts';
import { visible } from '../format.ts';
import { Button } from '../parts/form.tsx';
import { inWords, OPENING_POINTER } from '../parts/states.tsx';
import { type Draft, memberOf } from './draft.ts';
import { Guide, severityHint } from './guide.ts';
import type { Shape } from './shape.ts';

interface FieldProps<S extends Shape = Shape> {
  name: string;
  /** Its place in the answer. */
  pointer: string;
  shape: S;
  required: boolean;
  draft: Draft;
  onEdit(draft: Draft): void;
}

type Of<Kind extends Shape['kind']> = FieldProps<Extract<Shape, { kind: Kind }>>;

function Choice({ shape, required, draft, onEdit }: Of<'choice'>): JSX.Element {
  const group = useId();
  return (
    <div class="row choices">
      {shape.options.map((option) => {
        const text = JSON.stringify(option);
        return (
          <label key={text}>
            <input
              type="radio"
              name={group}
              required={required}
              checked={draft === text}
              onChange={() => onEdit(text)}
            />
            {typeof option === 'string' ? option : text}
          </label>
        );
      })}
      {!required && draft && (
        <Button look="quiet" onClick={() => onEdit(undefined)}>
          Clear
        </Button>
      )}
    </div>
  );
}

function List({ name, pointer, shape, required, draft, onEdit }: Of<'list'>): JSX.Element {
  const items = Array.isArray(draft) ? draft : [];
  const item = shape.item();
  return (
    <>
      {items.map((each, index) => (
        <div key={index} class="entry">
          <Field
            name={`${name} ${index + 1}`}
            pointer={`${pointer}/${index}`}
            shape={item}
            required
            draft={each}
            onEdit={(edited) => onEdit(items.with(index, edited))}
          />
          <Button look="quiet" onClick={() => onEdit(items.length > 1 ? items.toSpliced(index, 1) : undefined)}>
            Remove
          </Button>
        </div>
      ))}
      <div class="row">
        <Button onClick={() => onEdit([...items, undefined])}>Add to {name}</Button>
        {/* An empty list often means "no findings", which is a verdict, so it has to be chosen. */}
        {items.length === 0 && (
          <label class="check">
            <input
              type="checkbox"
              required={required}
              checked={draft !== undefined}
              onChange={() => onEdit(draft ? undefined : [])}
            />
            Leave it empty
          </label>
        )}
      </div>
    </>
  );
}

export function Members({ pointer, shape, draft, onEdit }: Omit<Of<'object'>, 'name' | 'required'>): JSX.Element {
  return (
    <>
      {shape.members.map((member) => (
        <Field
          key={member.key}
          name={member.key}
          pointer={pointer + formatPointer([member.key])}
          shape={member.shape()}
          required={member.required}
          draft={memberOf(draft, member.key)}
          onEdit={(edited) => onEdit({ ...(draft as object), [member.key]: edited })}
        />
      ))}
    </>
  );
}

function Control(props: FieldProps & { errorId: string | undefined }): JSX.Element {
  const { name, shape, required, draft, onEdit, errorId } = props;
  const typed = {
    'aria-label': name,
    'aria-invalid': errorId !== undefined,
    'aria-describedby': errorId,
    value: typeof draft === 'string' ? draft : '',
    onInput: (event: Event) => onEdit((event.currentTarget as HTMLInputElement).value),
  };
  switch (shape.kind) {
    case 'choice':
      return <Choice {...props} shape={shape} />;
    case 'list':
      return <List {...props} shape={shape} />;
    case 'text':
      return <textarea {...typed} rows={1} required={required && shape.minLength > 0} />;
    case 'json':
      return <textarea {...typed} class="mono" rows={2} placeholder="JSON" required={required} />;
    case 'number':
      return (
        <input
          {...typed}
          type="number"
          required={required}
          min={shape.min}
          max={shape.max}
          step={shape.whole ? 1 : 'any'}
        />
      );
    case 'object':
      if (draft === undefined && (!required || shape.nullable))
        return <Button onClick={() => onEdit({})}>Fill in {name}</Button>;
      return (
        <div class="nested">
          <Members {...props} shape={shape} />
          {!required && (
            <Button look="quiet" onClick={() => onEdit(undefined)}>
              Leave out {name}
            </Button>
          )}
        </div>
      );
  }
}

function limitsOf(shape: Shape): string | undefined {
  if (shape.kind === 'text' && shape.minLength > 1) return `${shape.minLength} characters or more`;
  if (shape.kind === 'number' && shape.min !== undefined && shape.max !== undefined)
    return `${shape.min} to ${shape.max}`;
  return undefined;
}

export function Field(props: FieldProps): JSX.Element {
  const { name, pointer, shape, required, draft, onEdit } = props;
  const guide = useContext(Guide);
  const id = useId();
  const beforeNull = useRef<Draft>(undefined);
  if (draft !== null) beforeNull.current = draft;
  const errors = guide.errors.get(pointer);
  const errorId = errors && id;
  const hints = [!required && 'optional', limitsOf(shape), shape.description].filter(Boolean);
  const scale = severityHint(guide.severity, pointer);
  return (
    <fieldset class={errors && 'refused'} aria-describedby={errorId}>
      <legend>
        {name} <span class="muted">{hints.join(' · ')}</span>
      </legend>
      {scale && <p class="note">{scale}</p>}
      {draft !== null && <Control {...props} errorId={errorId} />}
      {shape.nullable && (
        <label class="check">
          <input
            type="checkbox"
            checked={draft === null}
            onChange={() => onEdit(draft === null ? beforeNull.current : null)}
          />
          No {name} (null)
        </label>
      )}
      {errors && (
        <div id={id} class="error" role="alert">
          {errors.map(({ code, message, pointer: place = '' }) => (
            <p key={code}>{visible(place === pointer ? message.replace(OPENING_POINTER, 'This') : inWords(message))}</p>
          ))}
        </div>
      )}
    </fieldset>
  );
}
