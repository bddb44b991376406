import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';

const scriptWith = (megabytes: number) => `
  import { setTimeout as sleep } from 'node:timers/promises';
  import { tuneHeap } from ${JSON.stringify(new URL('../../src/cli/heap.ts', import.meta.url))};
  tuneHeap();
  globalThis.live = Array.from({ length: ${megabytes} }, () => new Array(2 ** 17).fill(0));
  gc();
  await sleep(100);
  gc();
`;

/** The sizes in MB that V8 reports for the last full collection: what is left, and how far that may grow. */
function heapAfter(megabytes: number) {
  const flags = ['--expose-gc', '--trace-gc-verbose', '--import=tsx', '--input-type=module'];
  const { stdout, stderr } = spawnSync(process.execPath, [...flags, '--eval', scriptWith(megabytes)], {
    encoding: 'utf8',
    maxBuffer: 2 ** 26,
  });
  expect(stderr).toBe('');
  const [, size, limit] = [...stdout.matchAll(/\[HeapController\] Limit: old size: (\d+) KB, new limit: (\d+) KB/g)].at(
    -1,
  )!;
  return { size: Number(size) / 1024, limit: Number(limit) / 1024 };
}

test('a small heap has room for 64 MB of request bodies between collections', () => {
  const { size, limit } = heapAfter(0);
  expect(limit - size).toBeGreaterThan(64);
});

test('a large heap grows by about half between collections', () => {
  const { size, limit } = heapAfter(300);
  expect(limit / size).toBeGreaterThan(1.45);
  expect(limit / size).toBeLessThan(1.9);
});
