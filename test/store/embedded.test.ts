import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  rmSync,
  type StatsFs,
  statfsSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openStore } from '../../src/store/open.ts';
import { StoreUnavailable } from '../../src/store/store.ts';
import { silentLog } from '../../src/telemetry/log.ts';

vi.mock('node:fs', async (original) => {
  const fs = await original<typeof import('node:fs')>();
  return { ...fs, statfsSync: vi.fn(fs.statfsSync) };
});

function folder() {
  const parent = mkdtempSync(join(tmpdir(), 'canarygate-embedded-'));
  onTestFinished(() => rmSync(parent, { recursive: true, force: true }));
  return join(parent, 'state.v1');
}
async function open(dir: string) {
  const store = await openStore({ kind: 'embedded', dir }, silentLog);
  onTestFinished(() => store.close());
  return store;
}
/** Node's arguments for a process that runs `code` with the store open. */
const program = (dir: string, code: string) => [
  '--input-type=module',
  '-e',
  `const { openStore } = await import(${JSON.stringify(`${process.env.CANARYGATE_TEST_BUILD}/store/open.js`)});
   const store = await openStore({ kind: 'embedded', dir: ${JSON.stringify(dir)} }, { error() {} });
   const put = (id, value = 'v') => store.commit({ checks: [], writes: [{ kind: 'put', table: 't', id, value }] });
   ${code}`,
];

function withFileLimit(blocks: number, args: string[]) {
  const limited = ['-c', `ulimit -f ${blocks} && exec "$@"`, 'sh', process.execPath, ...args];
  return spawnSync('sh', limited, { encoding: 'utf8', timeout: 40_000 });
}

/** What `code` prints, in a process whose files cannot grow past a few megabytes. */
function onSmallDisk(code: string) {
  const { status, stdout, stderr } = withFileLimit(8192, program(folder(), code));
  expect(status, stderr).toBe(0);
  return JSON.parse(stdout);
}

test('the folder is for its owner only, even if it was there before or has a dot in its name', async () => {
  const [fresh, existing] = [folder(), folder()];
  mkdirSync(existing, { mode: 0o755 });
  for (const dir of [fresh, existing]) {
    await open(dir);
    expect(statSync(dir).mode & 0o40777).toBe(0o40700);
  }
});

test('a folder that cannot be made is named with the cause', async () => {
  const file = folder();
  writeFileSync(file, '');
  const error = await open(join(file, 'inner')).catch((error) => error);
  expect(error).toBeInstanceOf(StoreUnavailable);
  expect(error.message).toMatch(/state\.v1.inner.*ENOTDIR/);
});

test("a read sees another process's commit within the same turn of the event loop", async () => {
  const dir = folder();
  const store = await open(dir);
  const rows = [{ table: 't', id: 'halt' }];
  const before = store.get(rows);
  execFileSync(process.execPath, program(dir, `await put('halt'); await store.close();`));
  expect(await Promise.all([before, store.get(rows)])).toEqual([[undefined], ['v']]);
});

test('processes that race to swap one row lose no update', async () => {
  const dir = folder();
  const code = `
    for (let made = 0; made < 100; ) {
      const row = { table: 't', id: 'n' };
      const [value] = await store.get([row]);
      const writes = [{ kind: 'put', ...row, value: String(Number(value ?? 0) + 1) }];
      if (await store.commit({ checks: [{ kind: 'equals', ...row, value }], writes })) made++;
    }
    await store.close();`;
  await Promise.all(
    [0, 1, 2].map(() => once(spawn(process.execPath, program(dir, code), { stdio: 'inherit' }), 'exit')),
  );
  expect(await (await open(dir)).get([{ table: 't', id: 'n' }])).toEqual(['300']);
});

test('every commit that resolved survives kill -9, and a process beside it writes on', async () => {
  const dir = folder();
  const store = await open(dir);
  const child = spawn(
    process.execPath,
    program(dir, `for (let n = 0; ; n++) { await put(String(n)); console.log(n); }`),
  );
  const ids: string[] = [];
  for await (const id of createInterface(child.stdout)) if (ids.push(id) === 100) child.kill('SIGKILL');
  expect(ids.length).toBeGreaterThanOrEqual(100);
  expect(await store.get(ids.map((id) => ({ table: 't', id })))).toEqual(ids.map(() => 'v'));
  expect(await store.commit({ checks: [], writes: [{ kind: 'delete', table: 't', id: '0' }] })).toBe(true);
  expect(await store.count('t')).toBe((await store.scan('t', { limit: 1e6 })).length);
});

test('a write that the disk has no room for is refused, and the process lives to write what fits', () => {
  const code = `
    const outcomes = [];
    for (let round = 0; round < 5; round++) {
      const big = () => put('big', 'x'.repeat(20e6)).catch((error) => error.constructor.name + ': ' + error.message);
      outcomes.push(...(await Promise.all([big(), big()])), await put('small' + round));
    }
    console.log(JSON.stringify([await store.count('t'), ...outcomes]));
    await store.close();`;
  const refused = expect.stringMatching(/^StoreUnavailable: The embedded store.*(too large|output error)/);
  expect(onSmallDisk(code)).toEqual([5, ...Array(5).fill([refused, refused, true]).flat()]);
});

test('as the disk fills under concurrent commits, exactly those that resolved are kept', () => {
  const code = `
    let made = 0, refused = 0;
    await Promise.all([0, 1, 2, 3, 4, 5].map(async (writer) => {
      for (let n = 0; refused < 100; n++) await put(writer + ':' + n, 'x'.repeat(20000)).then(() => made++, () => refused++);
    }));
    console.log(JSON.stringify({ made, kept: await store.count('t') }));
    await store.close();`;
  const { made, kept } = onSmallDisk(code);
  expect(made).toBeGreaterThan(0);
  expect(kept).toBe(made);
});

test('a disk that is nearly full is a warning, until there is room again', async () => {
  const store = await open(folder());
  const leaving = (bavail: number) => vi.mocked(statfsSync).mockReturnValueOnce({ bavail, bsize: 4096 } as StatsFs);
  leaving(800);
  expect(await store.warnings()).toEqual([expect.stringContaining('has 3 MiB free')]);
  leaving(1_000_000);
  expect(await store.warnings()).toEqual([]);
});

test('a new store with no room for its files is refused with the cause, and leaves none behind', () => {
  const dir = folder();
  const { signal, stderr } = withFileLimit(1, program(dir, ''));
  expect(signal).toBe(null);
  expect(stderr).toMatch(/StoreUnavailable.*The embedded store.*too large/);
  expect(readdirSync(dir)).toEqual([]);
});
