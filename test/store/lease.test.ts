import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { type Lease, LeaseLost, takeLease } from '../../src/store/lease.ts';
import { openStore } from '../../src/store/open.ts';
import type { Store } from '../../src/store/store.ts';
import { Table } from '../../src/store/table.ts';
import { transact } from '../../src/store/transaction.ts';
import { silentLog } from '../../src/telemetry/log.ts';
import { freshStoreConfig, STORE_KINDS } from '../support/stores.ts';

describe.each(STORE_KINDS)('%s', (kind) => {
  let store: Store;
  let time: number;
  const take = () => takeLease(store, 'runner', () => time);
  beforeEach(async () => {
    const { config, stop } = await freshStoreConfig(kind);
    store = await openStore(config, silentLog);
    time = 0;
    return () => store.close().then(stop);
  });
  afterEach(() => void vi.useRealTimers());

  test('of many takers one gets the lease, and the next gets it once it is released', async () => {
    const leases = (await Promise.all(Array.from({ length: 10 }, take))).filter(Boolean);
    expect(leases).toHaveLength(1);
    await leases[0]!.release();
    expect(leases[0]!.signal.aborted).toBe(true);
    expect(await take()).toBeDefined();
  });

  test('a lease taken under a clock a month ahead lapses once the clock is corrected', async () => {
    time = 30 * 86_400_000;
    const early = await take();
    time = 0;
    const next = await take();
    expect(next).toBeDefined();
    await Promise.all([early!.release(), next!.release()]);
  });

  test('a holder that stalls between its check and its commit cannot write, nor free the new lease', async () => {
    const runs = new Table<string>('runs');
    const stale = (await take())!;
    let successor: Lease | undefined;
    const write = transact(store, async (tx) => {
      await stale.guard(tx);
      time += 9000;
      successor ??= await take();
      tx.put(runs, 'a', 'stale');
    });
    await expect(write).rejects.toThrow(LeaseLost);
    expect(await runs.get(store, 'a')).toBeUndefined();
    await stale.release();
    expect(await take()).toBeUndefined();
    await successor!.release();
  });

  test('a live holder keeps its lease past the first term', async () => {
    vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
    const lease = (await take())!;
    const commit = vi.spyOn(store, 'commit');
    time = 6000;
    vi.advanceTimersByTime(2000);
    await vi.waitFor(() => expect(commit).toHaveResolvedWith(true), 10_000);
    time = 12_000;
    expect(await take()).toBeUndefined();
    await lease.release();
  });
});
