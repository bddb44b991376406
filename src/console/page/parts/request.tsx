import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { isObject } from '../../../json/object.ts';
import { visible } from '../format.ts';
import { Code } from './code.tsx';
import { Pager, usePages } from './pager.tsx';

const MESSAGES_SHOWN = 10;

const written = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value, null, 2));

function readMessage(message: unknown): { role: string; text: string } {
  if (!isObject(message)) return { role: 'unknown', text: written(message) };
  const { role = 'unknown', content, ...rest } = message;
  const parts = [content ?? []].flat().map((part) => (isObject(part) && part.type === 'text' ? part.text : part));
  if (Object.keys(rest).length > 0) parts.push(rest);
  return { role: written(role).slice(0, 40), text: parts.map(written).join('\n') };
}

/** A chat request. What the user sent is open and marked as a diff; the bot's standing instructions are folded. */
export function ChatRequest({ request }: { request: unknown }): JSX.Element {
  const { messages, settings } = useMemo(() => {
    const { messages: sent, ...rest } = isObject(request) ? request : {};
    return { messages: [sent ?? []].flat().map(readMessage), settings: written(rest) };
  }, [request]);
  const { page, back, forward } = usePages(Math.ceil(messages.length / MESSAGES_SHOWN));
  const first = page * MESSAGES_SHOWN;
  const fromUser = messages.some(({ role }) => role === 'user');
  return (
    <div class="stack tight">
      <Pager back={back} forward={forward}>
        From message {first + 1} of {messages.length}
      </Pager>
      {messages.slice(first, first + MESSAGES_SHOWN).map(({ role, text }, index) =>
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
