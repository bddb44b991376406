import type { JSX } from 'preact';
import type { Attempt } from '../../../queue/item.ts';
import { duration, visible } from '../format.ts';
import { Code } from '../parts/code.tsx';
import { Card } from '../parts/layout.tsx';
import { When } from '../parts/marks.tsx';
import { Callout, Violations } from '../parts/states.tsx';

const OUTCOMES: Record<Attempt['outcome'], string> = {
  violation: 'broke the contract',
  refusal: 'refused',
  fault: 'gave no answer',
  halted: 'was halted while it answered',
  undelivered: 'answered after the client had gone',
};

export function Attempts({ attempts, message }: { attempts: Attempt[]; message: string }): JSX.Element {
  const explained = attempts.some(({ violations }) => violations.length > 0);
  return (
    <Card title="Why it was held">
      {!explained && <Callout tone="warn">{visible(message)}</Callout>}
      {attempts.map(({ model, outcome, at, latencyMs, violations, fault, reply }, index) => (
        <div key={index} class="stack tight">
          <h3>
            {model} {OUTCOMES[outcome]}{' '}
            <span class="muted">
              <When at={at} />, in {duration(latencyMs)}
            </span>
          </h3>
          {violations.length > 0 && (
            <Callout tone="bad">
              <Violations violations={violations} />
            </Callout>
          )}
          {fault && <p class="muted">{visible([fault.summary, fault.detail].filter(Boolean).join(': '))}</p>}
          {reply !== undefined && <Code text={reply} />}
        </div>
      ))}
    </Card>
  );
}
