import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { call, NoContact, Refusal, refusalOf } from './api.ts';
import { reportFailure } from './parts/toast.tsx';
import { shared } from './shared.ts';

export interface Load<T> {
  /** The last good answer, which stays through a failed refresh. */
  data: T | undefined;
  refusal: Refusal | undefined;
  reload(): void;
}

/** Counts the person's acts, after each of which the page is read again. */
const acts = shared(0);

/** How soon a read is tried again after a failure that may pass. */
const RETRY_MS = 2000;

interface Refresh {
  everyMs?: number;
  /** Reads again when this changes. With no `everyMs`, it takes the place of reading again after each act. */
  version?: string;
}

export function useLoad<T>(path: string, { everyMs, version }: Refresh = {}): Load<T> {
  const [last, setLast] = useState<{ path: string; data?: T; refusal?: Refusal }>();
  const [tries, setTries] = useState(0);
  const acted = acts.use();
  const pinned = version !== undefined && everyMs === undefined;
  useEffect(() => {
    let wanted = true;
    let timer: number | undefined;
    const read = async (): Promise<void> => {
      try {
        const data = await call<T>('GET', path);
        if (wanted) setLast({ path, data });
        wait(everyMs);
      } catch (error) {
        const refusal = refusalOf(error);
        if (wanted) setLast((was) => ({ ...(was?.path === path && was), path, refusal }));
        wait(refusal.transient ? RETRY_MS : everyMs);
      }
    };
    const wait = (ms: number | undefined): void => {
      if (wanted && ms) timer = window.setTimeout(() => (document.hidden ? wait(ms) : read()), ms);
    };
    read();
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [path, everyMs, version, tries, pinned || acted]);
  const current = last?.path === path ? last : undefined;
  return { data: current?.data, refusal: current?.refusal, reload: () => setTries((count) => count + 1) };
}

export interface Act {
  busy: boolean;
  refusal: Refusal | undefined;
  /** Does nothing while an earlier one is under way. */
  run(work: () => Promise<unknown>): Promise<void>;
}

/** An act's failure stays on the page, so it is told in words that are still true when the gateway is back. */
function failureOf(error: unknown): Refusal {
  if (!(error instanceof NoContact)) return refusalOf(error);
  const proxy = error.status ? ` (HTTP ${error.status})` : '';
  return new Refusal(error.status, { message: `The gateway did not answer${proxy}, so this may not have been done.` });
}

export function useAct(): Act {
  const [outcome, setOutcome] = useState<{ busy: boolean; refusal?: Refusal }>({ busy: false });
  const underWay = useRef(false);
  const mounted = useRef(true);
  useLayoutEffect(
    () => () => {
      mounted.current = false;
    },
    [],
  );
  const run = async (work: () => Promise<unknown>): Promise<void> => {
    if (underWay.current) return;
    underWay.current = true;
    setOutcome({ busy: true });
    const refusal = await work().then(() => undefined, failureOf);
    underWay.current = false;
    if (mounted.current) setOutcome({ busy: false, refusal });
    else if (refusal && refusal.status !== 401) reportFailure(refusal.message);
    acts.set(acts.get() + 1);
  };
  return { busy: outcome.busy, refusal: outcome.refusal, run };
}
