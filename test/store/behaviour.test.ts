import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { openStore } from '../../src/store/open.ts';
import { type Check, type Row, type Store, StoreUnavailable, type Write } from '../../src/store/store.ts';
import { Table } from '../../src/store/table.ts';
import { transact } from '../../src/store/transaction.ts';
import { silentLog } from '../../src/telemetry/log.ts';
import { freshStoreConfig, STORE_KINDS } from '../support/stores.ts';

const put = (table: string, id: string, value: string): Write => ({ kind: 'put', table, id, value });
const byBytes = (a: string, b: string) => Buffer.compare(Buffer.from(a), Buffer.from(b));

describe.each([...STORE_KINDS, 'cluster'] as const)('%s', (kind) => {
  let fresh: Awaited<ReturnType<typeof freshStoreConfig>>;
  let store: Store;
  let other: Store;
  beforeAll(async () => {
    fresh = await freshStoreConfig(kind);
    store = await openStore(fresh.config, silentLog);
    other = await openStore(fresh.config, silentLog);
  });
  afterAll(async () => {
    await store?.close();
    await other?.close();
    await fresh.stop();
  });

  test('any history of commits reads back as a sorted map would', async () => {
    const ids = ['', 'a', 'a\0', 'a\0b', 'a:b', 'b', '{x}', '(', '+', '-', 'é', '\uffff', '😀'];
    const id = fc.constantFrom(...ids);
    const value = fc.constantFrom('', '1', 'false', '\ufeffü\0😀');
    const text = { table: fc.constantFrom('t', 't:a'), id };
    const counter = { table: fc.constant('n'), id: fc.constantFrom('a', 'b') };
    const amount = fc.constantFrom(-3, 0, 1, 3, 2 ** 47);
    const of = (kind: string, fields: object) => fc.record({ kind: fc.constant(kind), ...fields }) as fc.Arbitrary<any>;
    const step = fc.record({
      checks: fc.array<Check>(
        fc.oneof(
          of('equals', { ...text, value: fc.option(value, { nil: undefined, freq: 2 }) }),
          of('atMost', { ...counter, amount }),
        ),
        { maxLength: 2 },
      ),
      writes: fc.array<Write>(
        fc.oneof(
          { arbitrary: of('put', { ...text, value }), weight: 4 },
          of('delete', text),
          of('add', { ...counter, amount }),
          of('put', { ...counter, value: fc.constant('7') }),
          of('delete', counter),
        ),
      ),
      range: fc.record({ after: id, before: id, limit: fc.nat(8), reverse: fc.boolean() }, { requiredKeys: ['limit'] }),
    });
    let run = 0;
    const property = fc.asyncProperty(fc.array(step, { minLength: 4 }), async (steps) => {
      run++;
      const own = <T extends Row>(row: T): T => ({ ...row, table: run + row.table });
      const model: Record<string, Map<string, string>> = { t: new Map(), 't:a': new Map(), n: new Map() };
      for (const { checks, writes, range } of steps) {
        const holds = checks.every((check) => {
          const found = model[check.table]!.get(check.id);
          return check.kind === 'equals' ? found === check.value : Number(found ?? 0) <= check.amount;
        });
        expect(await store.commit({ checks: checks.map(own), writes: writes.map(own) })).toBe(holds);
        for (const write of holds ? writes : []) {
          const rows = model[write.table]!;
          if (write.kind === 'delete') rows.delete(write.id);
          else if (write.kind === 'put') rows.set(write.id, write.value);
          else rows.set(write.id, String(Number(rows.get(write.id) ?? 0) + write.amount));
        }
        for (const [table, rows] of Object.entries(model)) {
          const inRange = [...rows.keys()]
            .filter((id) => range.after === undefined || byBytes(id, range.after) > 0)
            .filter((id) => range.before === undefined || byBytes(id, range.before) < 0)
            .sort(byBytes);
          const page = (range.reverse ? inRange.reverse() : inRange).slice(0, range.limit);
          expect(await other.scan(run + table, range)).toEqual(page.map((id) => ({ id, value: rows.get(id) })));
          expect(await other.count(run + table)).toBe(rows.size);
          expect(await other.get(ids.map((id) => own({ table, id })))).toEqual(ids.map((id) => rows.get(id)));
        }
      }
    });
    await fc.assert(property, { seed: 7, numRuns: 60 });
  });

  test('rows whose table and id join into the same text stay apart', async () => {
    const pairs = [':', '', '{', '}', ':1:'].flatMap((mark) => [
      { table: `x${mark}y`, id: `${mark}z` },
      { table: 'x', id: `${mark}y${mark}z` },
      { table: `x${mark}y${mark}`, id: '~' },
    ]);
    await store.commit({ checks: [], writes: pairs.map(({ table, id }, index) => put(table, id, `${index}`)) });
    expect(await store.get(pairs)).toEqual(pairs.map((_pair, index) => `${index}`));
  });

  test('one commit takes ten thousand rows and a value of 8 MB', async () => {
    const big = 'é'.repeat(4_000_000);
    const writes = Array.from({ length: 10_000 }, (_, index) => put('many', `${index}`, `${index}`));
    expect(await store.commit({ checks: [], writes: [...writes, put('big', 'one', big)], replicate: true })).toBe(true);
    expect((await store.get([{ table: 'big', id: 'one' }]))[0] === big).toBe(true);
    expect(await store.get(writes)).toHaveLength(10_000);
    const many = new Table<number>('many');
    const ids = writes.map(({ id }) => id).sort();
    expect([...(await many.all(store)).keys()]).toEqual(ids);
    expect([...(await many.all(store, { reverse: true })).keys()]).toEqual(ids.reverse());
  });

  test('a commit that fails halfway leaves nothing behind', async () => {
    const writes: Write[] = [put('half', 'a', 'text'), { kind: 'add', table: 'half', id: 'a', amount: 1 }];
    await expect(store.commit({ checks: [], writes })).rejects.toThrow(StoreUnavailable);
    expect(await store.scan('half', { limit: 5 })).toEqual([]);
    expect(await store.count('half')).toBe(0);
  });

  test('looking up no rows, or an id too long to exist, finds nothing', async () => {
    const long = 'x'.repeat(5000);
    expect(await store.get([])).toEqual([]);
    expect(await store.get([{ table: 'meta', id: long }])).toEqual([undefined]);
    expect(await store.scan('meta', { after: long, limit: 1 })).toEqual([]);
  });

  test('racing transactions lose no update, and none passes a cap', async () => {
    const table = new Table<number>('race');
    const race = (work: Parameters<typeof transact>[1]) =>
      Promise.all(Array.from({ length: 20 }, (_, index) => transact(index % 2 ? store : other, work)));
    await race(async (tx) => tx.put(table, 'sum', ((await tx.get(table, 'sum')) ?? 0) + 1));
    await race(async (tx) => (await tx.atMost(table, 'capped', 4)) && tx.add(table, 'capped', 1));
    expect(await table.getMany(store, ['sum', 'capped'])).toEqual([20, 5]);
  });

  test('a closed store refuses work', async () => {
    const closed = await openStore(fresh.config, silentLog);
    await closed.count('meta');
    await closed.close();
    await expect(closed.count('meta')).rejects.toThrow(StoreUnavailable);
    await expect(closed.get([{ table: 'meta', id: 'a' }])).rejects.toThrow('it has been closed');
    await expect(closed.commit({ checks: [], writes: [put('late', 'a', '1')] })).rejects.toThrow(StoreUnavailable);
    expect(await store.count('late')).toBe(0);
  });

  test('a new store is stamped with format 2, and one with a newer format is refused', async () => {
    expect(await store.get([{ table: 'meta', id: 'format' }])).toEqual(['2']);
    await store.commit({ checks: [], writes: [put('meta', 'format', '3')] });
    await expect(openStore(fresh.config, silentLog)).rejects.toThrow(/format 3.*Upgrade canarygate/);
  });
});
