import type { JSX } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { ItemDetail } from '../../../admin/item-view.ts';
import { parsePointer, valueAt } from '../../../contract/pointer.ts';
import type { Refusal } from '../api.ts';
import { Button, Form } from '../parts/form.tsx';
import { Card } from '../parts/layout.tsx';
import { Refused } from '../parts/states.tsx';
import { Discard } from './discard.tsx';
import { answerOf, type Draft, firstDraft } from './draft.ts';
import { type Entry, entries, keepEntry } from './entries.ts';
import { Field, Members } from './field.tsx';
import { byField, Guide } from './guide.ts';
import { type Shape, shapeOf } from './shape.ts';

type Contract = NonNullable<ItemDetail['contract']>;

const ANSWER_FORM = 'answer';
const FORMATS = { json: 'JSON', yaml: 'YAML', text: 'text' };

export const answerForm = (): HTMLFormElement | null => document.querySelector(`form#${ANSWER_FORM}`);

export function focusIn(scope: Element | null): void {
  scope?.querySelector<HTMLElement>('input, textarea, button')?.focus();
}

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
  /** Why the last answer was not taken. */
  refusal: Refusal | undefined;
  /** `answer` throws when a field cannot be read. */
  onResolve(answer: () => unknown, fixture: boolean): void;
}

export function AnswerForm({ item, contract, busy, refusal, onResolve }: AnswerProps): JSX.Element {
  const { id, subject } = item;
  const shape = useMemo(() => shapeOf(contract.schema), [contract.schema]);
  const kept = entries.use()[id];
  const [startsRaw, setStartsRaw] = useState(shape.kind === 'json');
  const entry = kept ?? { subject, raw: startsRaw, draft: firstDraft(shape, subject), text: '' };
  const edit = (change: Partial<Entry>): void => keepEntry(id, { ...entry, ...change });
  const fields = { pointer: '', draft: entry.draft, onEdit: (draft: Draft) => edit({ draft }) };

  // An error is of the answer as it was sent, and goes when its field holds something else.
  const sent = useRef(entry);
  const valueIn = ({ draft }: Entry, pointer: string): unknown => valueAt(draft, parsePointer(pointer) ?? []);
  const errors = byField(shape, sent.current.draft, entry.raw || sent.current.raw ? [] : (refusal?.violations ?? []));
  const general = errors.size === 0 || (shape.kind === 'object' && errors.has(''));
  for (const pointer of errors.keys())
    if (valueIn(entry, pointer) !== valueIn(sent.current, pointer)) errors.delete(pointer);

  useLayoutEffect(() => {
    if (!refusal) return;
    const field = answerForm()?.querySelector('.refused');
    if (field || refusal.violations.length > 0) focusIn(field ?? answerForm());
  }, [refusal]);

  const tools = (
    <>
      {kept && <Discard id={id} />}
      {shape.kind !== 'json' && (
        <Button look="quiet" onClick={() => (kept ? edit({ raw: !entry.raw }) : setStartsRaw(!startsRaw))}>
          {entry.raw ? 'Use the form' : `Write raw ${FORMATS[contract.format]}`}
        </Button>
      )}
    </>
  );
  const send = (submitted: FormData): void => {
    if (busy) return;
    sent.current = entry;
    onResolve(() => sendable(contract, shape, entry), submitted.has('fixture'));
  };
  return (
    <Card title="Your answer" tools={tools}>
      <Form id={ANSWER_FORM} class="stack" onSend={send}>
        <Guide.Provider value={{ errors, severity: contract.severity }}>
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
        </Guide.Provider>
        <Refused refusal={general ? refusal : undefined} />
        <div class="row">
          <button type="submit" class="primary" aria-disabled={busy || undefined}>
            Resolve
          </button>
          <button type="submit" name="fixture" aria-disabled={busy || undefined}>
            Resolve and make a fixture
          </button>
        </div>
        {item.status === 'open' ? (
          <p class="note">The client gets this answer when it sends the same request again.</p>
        ) : (
          <p class="grave">
            {item.closedBy} has {item.status} this item, so this answer will not be used.
          </p>
        )}
      </Form>
    </Card>
  );
}
