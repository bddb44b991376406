import type { RedisConfig } from '../../config/types.ts';
import type { Log } from '../../telemetry/log.ts';
import type { Store } from '../store.ts';
import { describeRedis } from './describe.ts';
import { createDial } from './dial.ts';
import { Keys } from './keys.ts';
import { Link } from './link.ts';
import { commitArguments, scanArguments } from './scripts.ts';
import { redisWarnings } from './warnings.ts';

export async function openRedis(config: RedisConfig, log: Log): Promise<Store> {
  const description = describeRedis(config);
  const keys = new Keys(config.prefix);
  const link = new Link(description, createDial(config, keys.root), keys.root, log);
  await link.open();

  return {
    description,
    incarnation: () => link.incarnation,
    async get(rows) {
      if (rows.length === 0) return [];
      const values = await link.use(({ reader }) => reader.mget(rows.map(({ table, id }) => keys.row(table, id))));
      return values.map((value) => value ?? undefined);
    },
    async scan(table, range) {
      const page = await link.use(({ reader }) => reader.scanTable(scanArguments(keys, table, range)));
      return page.map(([id, value]) => ({ id, value }));
    },
    count: (table) => link.use(({ reader }) => reader.zcard(keys.ids(table))),
    commit: (change) =>
      link.use(async (primary) => {
        const made = (await primary.writer.commitChange(commitArguments(keys, change))) === 1;
        if (made && change.replicate) await primary.replicated();
        return made;
      }),
    warnings: () => link.use(({ reader }) => redisWarnings(reader)),
    close: () => link.close(),
  };
}
