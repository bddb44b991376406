import { rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { offContract } from '../../src/demo/behaviours.ts';
import { openStore } from '../../src/store/open.ts';
import { silentLog } from '../../src/telemetry/log.ts';
import { serve, startModels } from '../faults/rig.ts';
import { eventually, scratchFolder } from '../support/gateway.ts';

const DAMAGE: Record<string, (dir: string) => void> = {
  'data.mdb is removed': (dir) => rmSync(join(dir, 'data.mdb')),
  'data.mdb loses a page': (dir) => truncateSync(join(dir, 'data.mdb'), statSync(join(dir, 'data.mdb')).size - 4096),
  'lock.mdb is emptied': (dir) => truncateSync(join(dir, 'lock.mdb')),
};

/** A gateway process that has halted the model `a`. */
async function halted() {
  const dir = join(scratchFolder(), 'state');
  const models = await startModels();
  const routes = { review: { models: ['a', 'b'], fixtures: 'none' } };
  const settings = models.settings({ store: { dir }, routes, timeouts: { store: '100ms' } });
  const gateway = await serve(settings);
  const log: string[] = [];
  gateway.replica.onLog = (line) => log.push(line);
  await gateway.settled();
  expect((await gateway.post('/halt', { model: 'a', reason: 'test' })).status).toBe(200);
  const haltsAfterRestart = async () => {
    expect(await gateway.replica.end('SIGTERM')).toBe(0);
    const { models: states } = await (await serve(settings)).state();
    return Object.keys(states).filter((name) => states[name].halted);
  };
  return { ...gateway, dir, models, log, haltsAfterRestart };
}

test.each(Object.keys(DAMAGE))(
  'once %s, nothing is acknowledged or released, and removing the folder saves the halts',
  async (name) => {
    const gateway = await halted();
    // A truncation in the middle of a write cannot be survived.
    await eventually(() => expect(Date.now() - statSync(join(gateway.dir, 'data.mdb')).mtimeMs).toBeGreaterThan(700));
    DAMAGE[name]!(gateway.dir);
    const cause = /(data|lock)\.mdb was (truncated|removed)/;
    expect((await gateway.post('/halt', { model: 'b', reason: 'test' })).status).toBe(503);
    expect((await gateway.chat()).body.error.code).toBe('store_unavailable');
    expect(await gateway.state()).toMatchObject({ status: 'down', reasons: [expect.stringMatching(cause)] });
    await eventually(() => expect(gateway.log.filter((line) => line.includes('is damaged'))).toHaveLength(1));

    rmSync(gateway.dir, { recursive: true });
    await eventually(async () => expect((await gateway.chat()).headers.get('x-canarygate-model')).toBe('b'));
    expect(await gateway.haltsAfterRestart()).toContain('a');
  },
);

test('when the folder is removed, the loss is reported, and halts from before and after outlive a restart', async () => {
  const gateway = await halted();
  gateway.models.answer(offContract);
  expect((await gateway.chat()).body.error.code).toBe('held_for_review');
  rmSync(gateway.dir, { recursive: true, maxRetries: 5 });
  await eventually(async () => expect((await gateway.post('/halt', { model: 'b', reason: 'test' })).status).toBe(200));
  await eventually(() => expect(gateway.log.join()).toMatch(/files were removed.*"lostHolds":1/s));
  expect(await gateway.haltsAfterRestart()).toEqual(['a', 'b']);
});

test('a commit under way when the files are removed is not acknowledged', async () => {
  const dir = join(scratchFolder(), 'state');
  const store = await openStore({ kind: 'embedded', dir }, silentLog);
  onTestFinished(() => store.close());
  const commit = store.commit({ checks: [], writes: [{ kind: 'put', table: 't', id: 'a', value: 'v' }] });
  rmSync(dir, { recursive: true });
  await expect(commit).rejects.toThrow(/removed or truncated during a write/);
});

test('at start, a truncated data file is refused with the cause, and an emptied one is reported', async () => {
  const config = { kind: 'embedded', dir: scratchFolder() } as const;
  const file = join(config.dir, 'data.mdb');
  const store = await openStore(config, silentLog);
  await store.commit({ checks: [], writes: [{ kind: 'put', table: 't', id: 'a', value: 'v'.repeat(100_000) }] });
  await store.close();
  truncateSync(file, statSync(file).size / 2);
  await expect(openStore(config, silentLog)).rejects.toThrow(/data\.mdb was truncated\. Restore a backup/);

  const emptied = scratchFolder();
  for (const name of ['data.mdb', 'lock.mdb']) writeFileSync(join(emptied, name), '');
  const lines: string[] = [];
  await (await openStore({ ...config, dir: emptied }, pino({}, { write: (line) => lines.push(line) }))).close();
  expect(lines).toEqual([expect.stringContaining('empty or missing')]);
});

test('a data file that lacks only pages which are not in use opens whole', async () => {
  const config = { kind: 'embedded', dir: scratchFolder() } as const;
  const store = await openStore(config, silentLog);
  const put = (id: string, value: string) =>
    store.commit({ checks: [], writes: [{ kind: 'put', table: 't', id, value }] });
  for (let round = 0; round < 10; round++) await put('a', 'v');
  for (const value of ['v'.repeat(1_000_000), ...'vvvvv']) await put('a', value);
  await store.close();
  const file = join(config.dir, 'data.mdb');
  truncateSync(file, statSync(file).size - 4096);
  const again = await openStore(config, silentLog);
  onTestFinished(() => again.close());
  expect(await again.get([{ table: 't', id: 'a' }])).toEqual(['v']);
});
