import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { visible } from '../format.ts';
import { download } from './download.ts';
import { Button } from './form.tsx';
import { kindOf, partsOf } from './lines.ts';
import { Pager, usePages } from './pager.tsx';

/** Text from a user or a model, however long, a part at a time. */
export function Code({ text, diff = false }: { text: string; diff?: boolean }): JSX.Element {
  const parts = useMemo(() => partsOf(text), [text]);
  const { page, back, forward } = usePages(parts.length);
  const lines = useMemo(
    () =>
      visible(parts[page] ?? '')
        .replace(/\n$/, '')
        .split('\n')
        .map((line, index) => (
          <span key={index} class={diff ? kindOf(line) : undefined}>
            {`${line}\n`}
          </span>
        )),
    [parts, page, diff],
  );
  return (
    <div class="code">
      <Pager back={back} forward={forward}>
        Part {page + 1} of {parts.length}{' '}
        <Button look="quiet" onClick={() => download('text.txt', text)}>
          Download all
        </Button>
      </Pager>
      <pre key={page}>{text === '' ? <span class="muted">(empty)</span> : lines}</pre>
    </div>
  );
}
