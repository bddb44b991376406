import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { StoreConfig } from '../../src/config/types.ts';
import { startCluster, startRedis } from './redis.ts';

/** The stores that every feature is tested on. A Cluster takes seconds to form, so it is there only for those who ask. */
export const STORE_KINDS = ['embedded', 'redis'] as const;

/** An empty store. `stop` removes it. */
export async function freshStoreConfig(
  kind: (typeof STORE_KINDS)[number] | 'cluster',
): Promise<{ config: StoreConfig; stop(): Promise<void> }> {
  if (kind === 'redis') return startRedis();
  if (kind === 'cluster') return startCluster();
  const dir = mkdtempSync(join(tmpdir(), 'canarygate-store-'));
  return { config: { kind, dir }, stop: async () => rmSync(dir, { recursive: true, force: true }) };
}
