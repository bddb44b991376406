import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';

// V8's tag for cached code is a hash of its flags, so it shows whether the heap's limit is V8's own.
const SCRIPT = `
  import { setTimeout as sleep } from 'node:timers/promises';
  import { cachedDataVersionTag } from 'node:v8';
  import { mindHeap } from ${JSON.stringify(new URL('../../src/cli/heap.ts', import.meta.url))};
  const tagAfter = async (quietMs, collections) => {
    await sleep(quietMs);
    for (let count = 0; count < collections; count++) gc();
    await sleep(100);
    return cachedDataVersionTag();
  };
  const usual = await tagAfter(0, 1);
  mindHeap();
  const tags = [await tagAfter(0, 1), await tagAfter(0, 2), await tagAfter(1100, 1)];
  console.log(tags.map((tag) => (tag === usual ? 'usual' : 'roomy')).join());
`;

test('the heap gets more room while full collections crowd, and only then', () => {
  const flags = ['--expose-gc', '--import=tsx', '--input-type=module', '--eval', SCRIPT];
  const { stdout, stderr } = spawnSync(process.execPath, flags, { encoding: 'utf8' });
  expect({ stdout, stderr }).toEqual({ stdout: 'usual,roomy,usual\n', stderr: '' });
});
