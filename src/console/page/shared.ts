import { useLayoutEffect, useState } from 'preact/hooks';

export interface Shared<T> {
  get(): T;
  set(value: T): void;
  /** The value, as a hook: the component renders again when it changes. */
  use(): T;
}

/** A value that lives outside any one component. */
export function shared<T>(initial: T): Shared<T> {
  let value = initial;
  const readers = new Set<(value: T) => void>();
  return {
    get: () => value,
    set(next) {
      value = next;
      for (const reader of readers) reader(next);
    },
    use() {
      const [, reader] = useState(value);
      useLayoutEffect(() => {
        readers.add(reader);
        reader(value);
        return () => void readers.delete(reader);
      }, []);
      return value;
    },
  };
}
