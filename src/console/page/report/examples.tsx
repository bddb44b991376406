import type { JSX } from 'preact';
import type { Example } from '../../../report/examples.ts';
import { may } from '../api.ts';
import { dayAndClock, visible } from '../format.ts';
import { Code } from '../parts/code.tsx';
import { linkTo } from '../place.ts';

function titleOf({ kind, model, code, severity, delivered }: Example): string {
  if (kind === 'violation') return `${model}: ${code ?? 'a violation'}`;
  if (kind === 'different') return `${model} gave another label than ${delivered?.model}`;
  return `${model} said ${severity}, and ${delivered?.model} said ${delivered?.severity}`;
}

function Replies({ example: { model, message, reply, queueId, delivered } }: { example: Example }): JSX.Element {
  return (
    <>
      {message && <p>{visible(message)}</p>}
      {queueId && <a href={linkTo('queue', queueId)}>Open its queue item</a>}
      {delivered && <h4>{model}, not delivered</h4>}
      {reply !== undefined && <Code text={reply} />}
      {delivered && <h4>{delivered.model}, delivered</h4>}
      {delivered?.reply !== undefined && <Code text={delivered.reply} />}
    </>
  );
}

export function Examples({ examples }: { examples: Example[] }): JSX.Element | null {
  if (examples.length === 0) return null;
  return (
    <div class="stack">
      <h3>Recent examples</h3>
      {examples.map((example) => (
        <details key={example.requestId}>
          <summary>
            {titleOf(example)} <span class="muted small">{dayAndClock(example.at)}</span>
          </summary>
          <div class="stack">
            <p class="muted small">
              Request {example.requestId} from {example.client}
              {example.ref && may('reviewer') && `, for ${visible(example.ref)}`}
            </p>
            {may('reviewer') ? <Replies example={example} /> : <p class="muted">Replies need the role reviewer.</p>}
          </div>
        </details>
      ))}
    </div>
  );
}
