import type { JSX } from 'preact';
import type { Evidence } from '../../../admin/evidence.ts';
import { describeRepeats } from '../../../canary/messages.ts';
import type { FixtureResult, Repeat } from '../../../models/records.ts';
import { may } from '../api.ts';
import { duration, visible } from '../format.ts';
import { Code } from '../parts/code.tsx';
import { Badge } from '../parts/marks.tsx';
import { Callout, Violations } from '../parts/states.tsx';
import { Value } from '../parts/value.tsx';
import { MARKS } from './grid-rows.ts';

/** A reply that broke the contract is shown only as written, since parsing can hide the fault. */
function Reply({ result: { reply, verdict } }: { result: FixtureResult }): JSX.Element | null {
  if (reply === undefined) return null;
  if (verdict === 'contract_failure') return <Code text={reply} />;
  let value: unknown;
  try {
    value = JSON.parse(reply);
  } catch {
    return <Code text={reply} />;
  }
  return (
    <>
      <div class="reply">
        <Value value={value} />
      </div>
      <details>
        <summary>As it was written</summary>
        <Code text={reply} />
      </details>
    </>
  );
}

/** The answers when a missed fixture was asked again: a fluke or a collapse, at a glance. */
function Repeats({ repeats }: { repeats: Repeat[] }): JSX.Element {
  return (
    <section class="stack tight" aria-label="Asked again">
      <p>
        <strong>{visible(describeRepeats(repeats))}</strong>
      </p>
      <div class="row">
        {repeats.map(({ verdict, severity }, index) => {
          const { sign, words, tone } = MARKS[verdict];
          return <Badge key={index} label={[`${sign} ${severity ?? words}`, tone]} />;
        })}
      </div>
      <details>
        <summary>Those replies</summary>
        {repeats.map(({ reply }, index) => reply !== undefined && <Code key={index} text={reply} />)}
      </details>
    </section>
  );
}

/** One fixture's diff and floor, beside what the model made of it. */
export function Result({ result, fixtures }: { result: FixtureResult; fixtures: Evidence['fixtures'] }): JSX.Element {
  const { route, floor, severity, verdict, violations, fault, warnings, advisory, latencyMs, repeats, disputed } =
    result;
  const fixture = result.asked ?? fixtures.find((each) => each.route === route && each.id === result.fixture);
  if (!may('reviewer'))
    return (
      <p class="muted">
        The fixture {result.fixture} on {route}: {verdict.replace('_', ' ')}
        {severity && `, rated ${severity}`}. Its text and the reply need the role reviewer.
        {repeats?.length ? ` ${describeRepeats(repeats)}` : ''}
      </p>
    );
  return (
    <div class="beside">
      <div class="stack tight">
        <h3 class="row spread">
          <span>
            {result.asked ? 'It was asked' : 'The fixture as it is now'}{' '}
            <span class="muted">{visible(fixture?.path ?? result.fixture)}</span>
          </span>
          {floor && <Badge label={[`Floor: ${floor}`, 'plain']} />}
        </h3>
        {fixture ? <Code text={fixture.text} diff /> : <p class="muted">This fixture is no longer asked.</p>}
      </div>
      <div class="stack tight">
        <h3 class="row spread">
          <span>
            It answered <span class="muted">in {duration(latencyMs)}</span>
          </span>
          {severity && <Badge label={[`Rated: ${severity}`, verdict === 'pass' ? 'good' : 'bad']} />}
        </h3>
        {violations.length > 0 && (
          <Callout tone="bad">
            <Violations violations={violations} />
          </Callout>
        )}
        {disputed && (
          <Callout tone="warn">
            The route's own prompt disputes this floor: the model met it under the built-in one. Nothing was halted.
          </Callout>
        )}
        {fault && !disputed && (
          <Callout tone="plain">No answer: {visible(fault)}. A fault never strikes a model.</Callout>
        )}
        <Reply result={result} />
        {repeats?.length ? <Repeats repeats={repeats} /> : null}
        {result.forgiven && <p class="note">The recheck forgave this miss, so it counts as a pass.</p>}
        {warnings.includes('above_ceiling') && <p class="note">That is above the fixture's ceiling: a warning.</p>}
        {warnings.includes('fenced') && <p class="note">It came in a fence: a warning.</p>}
        {result.observed && <p class="note">The model is only observed there, so this could not strike or halt.</p>}
        {advisory && <p class="note">The fixture was advisory, so this could not strike or halt.</p>}
      </div>
    </div>
  );
}
