import type { ComponentChildren, JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { ItemDetail } from '../../../http/admin-queue.ts';
import { Button, Form } from '../parts/form.tsx';
import { Card } from '../parts/layout.tsx';
import { answerOf, type Draft, firstDraft } from './draft.ts';
import { Field, Members } from './field.tsx';
import { type Shape, shapeOf } from './shape.ts';

type Contract = NonNullable<ItemDetail['contract']>;

interface Entry {
  raw: boolean;
  draft: Draft;
  text: string;
}

export const ANSWER_FORM = 'answer';
const FORMATS = { json: 'JSON', yaml: 'YAML', text: 'text' };

/** By item, so that an answer outlasts a look at another item and a fresh sign-in. */
const entries = new Map<string, Entry>();

/** The gateway takes a string as already written, so a string that is the whole of a JSON answer needs its quotes. */
function sendable({ format }: Contract, shape: Shape, { raw, draft, text }: Entry): unknown {
  if (raw) return text;
  const value = answerOf(shape, draft);
  return typeof value === 'string' && format !== 'text' ? JSON.stringify(value) : value;
}

interface AnswerProps {
  item: ItemDetail;
  contract: Contract;
  busy: boolean;
  /** `answer` throws when a field cannot be read. */
  onResolve(answer: () => unknown, fixture: boolean): void;
  /** Shown above the buttons. */
  children: ComponentChildren;
}

export function AnswerForm({ item, contract, busy, onResolve, children }: AnswerProps): JSX.Element {
  const shape = useMemo(() => shapeOf(contract.schema), [contract.schema]);
  const [entry, setEntry] = useState<Entry>(
    () => entries.get(item.id) ?? { raw: shape.kind === 'json', draft: firstDraft(shape, item.subject), text: '' },
  );
  const edit = (change: Partial<Entry>): void => {
    entries.set(item.id, { ...entry, ...change });
    setEntry({ ...entry, ...change });
  };
  const fields = { draft: entry.draft, onEdit: (draft: Draft) => edit({ draft }) };
  const toggle = (
    <Button look="quiet" onClick={() => edit({ raw: !entry.raw })}>
      {entry.raw ? 'Use the form' : `Write raw ${FORMATS[contract.format]}`}
    </Button>
  );
  return (
    <Card title="Your answer" tools={shape.kind !== 'json' && toggle}>
      <Form
        id={ANSWER_FORM}
        class="stack"
        onSend={(sent) => onResolve(() => sendable(contract, shape, entry), sent.has('fixture'))}
      >
        {entry.raw ? (
          <label class="field">
            The answer, as the model should have written it
            <textarea
              class="mono raw"
              required
              value={entry.text}
              onInput={(event) => edit({ text: event.currentTarget.value })}
            />
          </label>
        ) : shape.kind === 'object' ? (
          <Members shape={shape} {...fields} />
        ) : (
          <Field name="answer" shape={shape} required {...fields} />
        )}
        {children}
        <div class="row">
          <button type="submit" class="primary" disabled={busy}>
            Resolve
          </button>
          <button type="submit" name="fixture" disabled={busy}>
            Resolve and make a fixture
          </button>
        </div>
        <p class="note">The client gets this answer when it sends the same request again.</p>
      </Form>
    </Card>
  );
}
