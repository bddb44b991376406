import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { transcriptOf, written } from '../../../protocol/transcript.ts';
import { visible } from '../format.ts';
import { Code } from './code.tsx';
import { Pager, usePages } from './pager.tsx';

const MESSAGES_SHOWN = 10;

/** A client's request. What the user sent is open and marked as a diff; the bot's standing instructions are folded. */
export function RequestView({ request }: { request: unknown }): JSX.Element {
  const { turns, settings } = useMemo(() => {
    const { turns, rest } = transcriptOf(request);
    return { turns, settings: written(rest) };
  }, [request]);
  const { page, back, forward } = usePages(Math.ceil(turns.length / MESSAGES_SHOWN));
  const first = page * MESSAGES_SHOWN;
  const fromUser = turns.some(({ role }) => role === 'user');
  return (
    <div class="stack tight">
      <Pager back={back} forward={forward}>
        From message {first + 1} of {turns.length}
      </Pager>
      {turns.slice(first, first + MESSAGES_SHOWN).map(({ role, text }, index) =>
        role === 'user' || !fromUser ? (
          <Code key={first + index} text={text} diff />
        ) : (
          <details key={first + index}>
            <summary>The {visible(role)} message</summary>
            <Code text={text} />
          </details>
        ),
      )}
      {settings !== '{}' && (
        <details>
          <summary>The request's other fields</summary>
          <Code text={settings} />
        </details>
      )}
    </div>
  );
}
