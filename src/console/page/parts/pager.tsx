import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import { Button } from './form.tsx';

interface PagerProps {
  back: (() => void) | undefined;
  forward: (() => void) | undefined;
  words?: [back: string, forward: string];
  children?: ComponentChildren;
}

export function Pager({ back, forward, words = ['Previous', 'Next'], children }: PagerProps): JSX.Element | null {
  if (!back && !forward) return null;
  return (
    <div class="pager row spread">
      <span class="muted small">{children}</span>
      <div class="row">
        <Button disabled={!back} onClick={() => back?.()}>
          {words[0]}
        </Button>
        <Button disabled={!forward} onClick={() => forward?.()}>
          {words[1]}
        </Button>
      </div>
    </div>
  );
}

/** For a list that is all in memory. */
export function usePages(pages: number): Pick<PagerProps, 'back' | 'forward'> & { page: number; reset(): void } {
  const [wanted, setPage] = useState(0);
  const page = Math.max(Math.min(wanted, pages - 1), 0);
  return {
    page,
    back: page > 0 ? () => setPage(page - 1) : undefined,
    forward: page < pages - 1 ? () => setPage(page + 1) : undefined,
    reset: () => setPage(0),
  };
}

export interface Cursor {
  at: string | undefined;
  back: (() => void) | undefined;
  forward(next: string): void;
  reset(): void;
}

/** The API pages only forward, so the way back is remembered here. */
export function useCursor(): Cursor {
  const [trail, setTrail] = useState<string[]>([]);
  return {
    at: trail.at(-1),
    back: trail.length > 0 ? () => setTrail(trail.slice(0, -1)) : undefined,
    forward: (next) => setTrail([...trail, next]),
    reset: () => setTrail([]),
  };
}

type CursorProps = Pick<PagerProps, 'words'> & { cursor: Cursor; next: string | null | undefined };

export function CursorPager({ cursor, next, words }: CursorProps): JSX.Element {
  return <Pager back={cursor.back} forward={next ? () => cursor.forward(next) : undefined} words={words} />;
}
