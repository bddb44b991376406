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
    const hurriedRead = () => {
      const read = reads.read(row);
      reads.hurry();
      return read;
    };
    return { store, trips, hurriedRead };
  }

  test('a lone read leaves at once, and those after it share the next trip', async () => {
    const { trips, hurriedRead } = await open();
    const first = hurriedRead();
    expect(trips).toHaveBeenCalledTimes(1);
    await Promise.all([first, hurriedRead(), hurriedRead(), hurriedRead()]);
    expect(trips).toHaveBeenCalledTimes(2);
  });

  test('in a crowd a read waits for company, until readers have come alone for a while', async () => {
    const { trips, hurriedRead } = await open();
    await Promise.all([hurriedRead(), hurriedRead(), hurriedRead()]);
    const leftAtOnce: boolean[] = [];
    for (let turn = 0; turn < 12; turn++) {
      trips.mockClear();
      const read = hurriedRead();
      leftAtOnce.push(trips.mock.calls.length > 0);
      await Promise.all([read, nextTurn()]);
    }
    expect([leftAtOnce.slice(0, 6), leftAtOnce.slice(-4)]).toEqual([Array(6).fill(false), Array(4).fill(true)]);
  });

  test('readers of one turn share a trip even where each trip is over at once', async () => {
    const { trips, hurriedRead } = await open();
    trips.mockResolvedValue([undefined]);
    await hurriedRead();
    const second = hurriedRead();
    await Promise.resolve();
    await Promise.all([second, hurriedRead()]);
    expect(trips).toHaveBeenCalledTimes(2);
  });

  /** Readers on each of these turns of the event loop, after a crowd. The clock moves only as told. */
  async function tripsFor(readersByTurn: number[], msPerTurn: number) {
    const { trips, hurriedRead } = await open();
    await Promise.all([hurriedRead(), hurriedRead(), hurriedRead()]);
    trips.mockClear().mockResolvedValue([undefined]);
    let now = 0;
    const clock = vi.spyOn(performance, 'now').mockImplementation(() => now);
    const reads: Promise<unknown>[] = [];
    await new Promise<void>((resolve) => {
      const turn = (index: number) => {
        if (index === readersByTurn.length) return resolve();
        // First, as a socket's event comes ahead of the end of its turn.
        setImmediate(turn, index + 1);
        now += msPerTurn;
        reads.push(...Array.from({ length: readersByTurn[index]! }, hurriedRead));
      };
      turn(0);
    });
    await Promise.all(reads);
    clock.mockRestore();
    return trips.mock.calls.length;
  }

  test('a trip waits while each turn brings readers, and leaves after one that brings none', async () => {
    expect(await tripsFor([2, 1, 1, 1, 1], 0)).toBe(1);
    expect(await tripsFor([2, 1, 0, 0, 2, 1], 0)).toBe(2);
  });

  test('readers that never stop coming hold no trip for more than 5 ms', async () => {
    expect(await tripsFor(Array(60).fill(2), 1)).toBe(10);
  });

  test('a read sees a commit that finished while an earlier trip was under way', async () => {
    const { store, trips, hurriedRead } = await open();
    let comeBack!: (values: undefined[]) => void;
    trips.mockReturnValueOnce(
      new Promise((resolve) => {
        comeBack = resolve;
      }),
    );
    const before = hurriedRead();
    await store.commit({ checks: [], writes: [{ ...row, kind: 'put', value: 'new' }] });
    const after = hurriedRead();
    comeBack([undefined]);
    expect(await Promise.all([before, after])).toEqual([undefined, 'new']);
  });
});
