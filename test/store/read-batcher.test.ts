import { setImmediate as nextTurn } from 'node:timers/promises';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { openStore } from '../../src/store/open.ts';
import { ReadBatcher } from '../../src/store/read-batcher.ts';
import { silentLog } from '../../src/telemetry/log.ts';
import { freshStoreConfig, STORE_KINDS } from '../support/stores.ts';

const row = { table: 'notes', id: 'a' };

describe.each(STORE_KINDS)('%s', (kind) => {
  async function open() {
    const { config, stop } = await freshStoreConfig(kind);
    const store = await openStore(config, silentLog);
    onTestFinished(() => store.close().then(stop));
    const trips = vi.spyOn(store, 'get');
    const reads = new ReadBatcher(store);
    return { store, trips, read: () => reads.read(row) };
  }

  test('the readers of one turn share a batch, even where each batch is over at once', async () => {
    const { trips, read } = await open();
    trips.mockResolvedValue([undefined]);
    await read();
    const second = read();
    await Promise.resolve();
    await Promise.all([second, read(), read()]);
    expect(trips).toHaveBeenCalledTimes(2);
  });

  test('a read sees a commit that finished while an earlier trip was under way', async () => {
    const { store, trips, read } = await open();
    let comeBack!: (values: undefined[]) => void;
    trips.mockReturnValueOnce(
      new Promise((resolve) => {
        comeBack = resolve;
      }),
    );
    const before = read();
    await nextTurn();
    await store.commit({ checks: [], writes: [{ ...row, kind: 'put', value: 'new' }] });
    const after = read();
    comeBack([undefined]);
    expect(await Promise.all([before, after])).toEqual([undefined, 'new']);
  });
});
