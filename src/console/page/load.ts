import { useEffect, useRef, useState } from 'preact/hooks';
import { call, type Refusal, refusalOf } from './api.ts';
import { shared } from './shared.ts';

export interface Load<T> {
  /** The last good answer, which stays through a failed refresh. */
  data: T | undefined;
  refusal: Refusal | undefined;
  reload(): void;
}

/** Counts the person's acts, after each of which the page is read again. */
const acts = shared(0);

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
      } catch (error) {
        if (wanted) setLast((was) => ({ ...(was?.path === path && was), path, refusal: refusalOf(error) }));
      }
      wait();
    };
    const wait = (): void => {
      if (wanted && everyMs) timer = window.setTimeout(() => (document.hidden ? wait() : read()), everyMs);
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

export function useAct(): Act {
  const [outcome, setOutcome] = useState<{ busy: boolean; refusal?: Refusal }>({ busy: false });
  const underWay = useRef(false);
  const run = async (work: () => Promise<unknown>): Promise<void> => {
    if (underWay.current) return;
    underWay.current = true;
    setOutcome({ busy: true });
    const refusal = await work().then(() => undefined, refusalOf);
    underWay.current = false;
    setOutcome({ busy: false, refusal });
    acts.set(acts.get() + 1);
  };
  return { busy: outcome.busy, refusal: outcome.refusal, run };
}
