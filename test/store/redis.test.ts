import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import type { RedisConfig } from '../../src/config/types.ts';
import { openStore } from '../../src/store/open.ts';
import { type Store, StoreUnavailable, type Write } from '../../src/store/store.ts';
import { silentLog } from '../../src/telemetry/log.ts';
import { needProgram } from '../support/programs.ts';
import { freePort, startCluster, startRedis, startSentinel, until } from '../support/redis.ts';

async function started<T extends { stop(): Promise<void> }>(starting: Promise<T>) {
  const server = await starting;
  onTestFinished(server.stop);
  return server;
}
async function open(config: RedisConfig, log = silentLog) {
  const store = await openStore(config, log);
  onTestFinished(() => store.close());
  return store;
}
async function refusal(config: RedisConfig) {
  const error = await open(config).catch((error) => error);
  expect(error).toBeInstanceOf(StoreUnavailable);
  return error.message;
}
const put = (store: Store, id: string, value = 'v') =>
  store.commit({ checks: [], writes: [{ kind: 'put', table: 't', id, value }], replicate: true });
const get = async (store: Store, id: string) => (await store.get([{ table: 't', id }]))[0];

test('an unreachable Redis, Sentinel or Cluster is named with the cause', async () => {
  const address = { host: '127.0.0.1', port: await freePort() };
  const topologies: RedisConfig['topology'][] = [
    { kind: 'standalone', ...address },
    { kind: 'sentinel', name: 'main', sentinels: [address] },
    { kind: 'cluster', nodes: [address] },
  ];
  for (const topology of topologies) {
    const message = await refusal({ kind: 'redis', prefix: 'p', db: 0, password: 'hunter2', topology });
    expect(message).toContain(`127.0.0.1:${address.port}`);
    expect(message).toMatch(/ECONNREFUSED|no Sentinel named a primary/);
    expect(message).not.toContain('hunter2');
  }
});

test('TLS with a password works, and each way of getting it wrong is named without the password', async () => {
  const redis = await started(startRedis({ tls: true, password: 'right-secret' }));
  const store = await open(redis.config);
  await put(store, 'a');
  expect(await get(store, 'a')).toBe('v');
  const messages = [
    store.description,
    await refusal({ ...redis.config, password: 'wrong-secret' }),
    await refusal({ ...redis.config, password: undefined }),
    await refusal({ ...redis.config, tls: {} }),
    await refusal({ ...redis.config, tls: undefined }),
    await refusal({ ...redis.config, db: 99 }),
  ];
  const causes = [/TLS/, /WRONGPASS/, /NOAUTH/, /self.signed certificate/, /ECONNRESET|closed/, /DB index/];
  expect(messages).toEqual(causes.map((cause) => expect.stringMatching(cause)));
  expect(messages.join()).not.toContain('secret');
});

test('a Redis that asks for a client certificate takes the one it trusts, and no other', async () => {
  const dir = mkdtempSync(join(tmpdir(), 'canarygate-certificates-'));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const [trusted, stranger] = ['trusted', 'stranger'].map((name) => {
    const request = `req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=${name} -keyout ${name}.key -out ${name}.pem`;
    const openssl = needProgram('openssl', { apt: 'openssl', brew: 'openssl' });
    execFileSync(openssl, request.split(' '), { cwd: dir, stdio: 'pipe' });
    const read = (ending: string) => readFileSync(join(dir, `${name}.${ending}`), 'utf8');
    return { cert: read('pem'), key: read('key') };
  });
  const redis = await started(startRedis({ tls: true }));
  await redis.send('CONFIG', 'SET', 'tls-ca-cert-file', join(dir, 'trusted.pem'));
  await redis.send('CONFIG', 'SET', 'tls-auth-clients', 'yes');
  const showing = (files?: object) => ({ ...redis.config, tls: { ...redis.config.tls, ...files } });

  const store = await open(showing(trusted));
  await put(store, 'a');
  expect(await get(store, 'a')).toBe('v');
  // Redis sends its alert and closes at once, so a reset can overtake the alert.
  expect(await refusal(showing())).toMatch(/certificate required|ECONNRESET|EPIPE/);
  expect(await refusal(showing(stranger))).toMatch(/unknown ca|ECONNRESET|EPIPE/);
});

test('a user that may touch only its prefix and run no dangerous command but INFO can do everything', async () => {
  const redis = await started(startRedis());
  await redis.send('ACL', 'SETUSER', 'gate', 'on', '>pw', '~canarygate*', '+@all', '-@dangerous', '+info');
  const store = await open({ ...redis.config, username: 'gate', password: 'pw' });
  await put(store, 'a');
  expect(await store.scan('t', { limit: 5 })).toEqual([{ id: 'a', value: 'v' }]);
  expect(await store.warnings()).toEqual([]);
});

test('stores with another prefix or db see nothing of each other', async () => {
  const { config } = await started(startRedis());
  const variants = [{ prefix: '' }, { prefix: 'a' }, { prefix: 'a:' }, { prefix: 'a', db: 3 }];
  const stores = await Promise.all(variants.map((variant) => open({ ...config, ...variant })));
  await Promise.all(stores.map((store, index) => put(store, `${index}`)));
  for (const [index, store] of stores.entries()) {
    expect(await store.scan('t', { limit: 9 })).toEqual([{ id: `${index}`, value: 'v' }]);
  }
});

test('through a crash of Redis, commits stay, refused ones are not sent later, and the log has two lines', async () => {
  const redis = await started(startRedis());
  const lines: string[] = [];
  const store = await open(redis.config, pino({}, { write: (line) => lines.push(JSON.parse(line).msg) }));
  await put(store, 'before');
  await redis.kill();
  await until('it has redialled in vain', () => put(store, 'during').catch((error) => /REFUSED/.test(error.message)));
  await redis.restart();
  await until('it is back', () => put(store, 'after'));
  expect((await store.scan('t', { limit: 9 })).map(({ id }) => id)).toEqual(['after', 'before']);
  expect(lines).toEqual(['Lost the connection to Redis', 'Connected to Redis again']);
});

test('a silent Redis fails the calls under way, and a write is never sent twice', async () => {
  const redis = await started(startRedis());
  const store = await open(redis.config);
  redis.signal('SIGSTOP');
  const add = store.commit({ checks: [], writes: [{ kind: 'add', table: 't', id: 'n', amount: 1 }] });
  await Promise.all([add, get(store, 'n')].map((call) => expect(call).rejects.toThrow(/no answer for 2 s/)));
  redis.signal('SIGCONT');
  await until('it is back', () => put(store, 'after'));
  expect(['1', undefined]).toContain(await get(store, 'n'));
});

test('out of memory, a commit is refused whole, while reads and deletions go on', async () => {
  const redis = await started(startRedis());
  const store = await open(redis.config);
  await put(store, 'old');
  await redis.send('CONFIG', 'SET', 'maxmemory', 1);
  const remove: Write = { kind: 'delete', table: 't', id: 'old' };
  const writes: Write[] = [remove, { kind: 'put', table: 't', id: 'new', value: 'v' }];
  await expect(store.commit({ checks: [], writes })).rejects.toThrow(/OOM/);
  expect(await store.scan('t', { limit: 9 })).toEqual([{ id: 'old', value: 'v' }]);
  expect(await store.commit({ checks: [], writes: [remove] })).toBe(true);

  const used = Number(/used_memory:(\d+)/.exec(await redis.send('INFO', 'memory'))![1]);
  await redis.send('CONFIG', 'SET', 'maxmemory', used + 3_000_000);
  const many = Array.from(
    { length: 1000 },
    (_, id): Write => ({ kind: 'put', table: 't', id: `${id}`, value: 'x'.repeat(2000) }),
  );
  const made = await store.commit({ checks: [], writes: many }).catch(() => false);
  expect(await store.count('t')).toBe(made ? 1000 : 0);
});

test('a replica is never read from, nor a primary once it is seen to have become one', async () => {
  const [primary, redis] = await Promise.all([started(startRedis()), started(startRedis())]);
  const store = await open(redis.config);
  await redis.send('REPLICAOF', '127.0.0.1', primary.port);
  await until('reads fail', () => get(store, 'a').catch((error) => /replica/.test(error.message)));
  expect(await refusal(redis.config)).toMatch(/is a replica/);
  await redis.send('REPLICAOF', 'NO', 'ONE');
  expect(await until('it is back', () => put(store, 'a'))).toBe(true);
});

test('Sentinel: the store follows a planned failover and a crash, with what was replicated', async () => {
  for (const crash of [false, true]) {
    const group = await started(startSentinel());
    const store = await open(group.config);
    const old = await group.primary();
    await put(store, 'halt');
    await (crash ? old.kill() : group.failover());
    const promoted = group.nodes.find((node) => node !== old)!;
    await until('writes go to the new primary', async () => {
      await put(store, 'later');
      return (
        (await promoted.send('INFO', 'replication')).includes('role:master') &&
        (await promoted.send('CLIENT', 'LIST')).includes('cmd=eval')
      );
    });
    expect([await get(store, 'halt'), await get(store, 'later')]).toEqual(['v', 'v']);
  }
});

test('a stalled replica is waited for, but commits go through and share their waits', async () => {
  const primary = await started(startRedis());
  const replica = await started(startRedis({ settings: { replicaof: `127.0.0.1 ${primary.port}` } }));
  await until('it is attached', async () => (await primary.send('INFO', 'replication')).includes('state=online'));
  const store = await open(primary.config);
  replica.signal('SIGSTOP');
  expect(await Promise.all(Array.from({ length: 50 }, (_, id) => put(store, `${id}`)))).not.toContain(false);
  const waits = Number(/cmdstat_wait:calls=(\d+)/.exec(await primary.send('INFO', 'commandstats'))![1]);
  expect(waits).toBeLessThan(10);
});

test('Cluster: the store follows its slot to another node, knowing only one address', async () => {
  const { config, nodes } = await started(startCluster());
  const store = await open({
    ...config,
    topology: { kind: 'cluster', nodes: [{ host: '127.0.0.1', port: nodes[0]!.port }] },
  });
  await put(store, 'a');
  const sizes = await Promise.all(nodes.map((node) => node.send('DBSIZE')));
  const [from, to] = [nodes[sizes.findIndex(Boolean)]!, nodes[sizes.indexOf(0)]!];
  const keys = await from.send('KEYS', '*');
  const slot = await from.send('CLUSTER', 'KEYSLOT', keys[0]);
  const [fromId, toId] = await Promise.all([from, to].map((node) => node.send('CLUSTER', 'MYID')));
  await to.send('CLUSTER', 'SETSLOT', slot, 'IMPORTING', fromId);
  await from.send('CLUSTER', 'SETSLOT', slot, 'MIGRATING', toId);
  await from.send('MIGRATE', '127.0.0.1', to.port, '', 0, 5000, 'KEYS', ...keys);
  for (const node of [to, from]) await node.send('CLUSTER', 'SETSLOT', slot, 'NODE', toId);
  await until('it has followed', () => put(store, 'b'));
  expect(await store.count('t')).toBe(2);
});

test.each([
  [{}, []],
  [{ maxmemory: '1gb', 'maxmemory-policy': 'allkeys-lru' }, [/evicts/]],
  [{ appendonly: 'no' }, [/nothing on disk/]],
  [{ appendonly: 'no', save: '60 1' }, [/last snapshot/]],
  [{ appendfsync: 'everysec' }, [/fsync each write/]],
  [
    { 'rename-command': 'CONFIG ""', appendonly: 'no', maxmemory: '1gb', 'maxmemory-policy': 'allkeys-lfu' },
    [/evicts/, /no append-only/],
  ],
])('the settings %j give the warnings %s', async (settings, expected) => {
  const store = await open((await started(startRedis({ settings }))).config);
  expect(await store.warnings()).toEqual(expected.map((words) => expect.stringMatching(words)));
});

test('a name that Sentinel does not know is said to be the cause', async () => {
  const { config } = await started(startSentinel());
  const topology = { ...config.topology, name: 'typo' };
  expect(await refusal({ ...config, topology })).toMatch(/"typo".*No such master/);
});

test('Cluster: when the node with our slot dies, the store goes on with its replica', async () => {
  const { config, nodes } = await started(startCluster());
  const store = await open(config);
  await put(store, 'halt');
  const owner = nodes[(await Promise.all(nodes.map((node) => node.send('DBSIZE')))).findIndex(Boolean)]!;
  const replica = await started(startRedis({ settings: { 'cluster-enabled': 'yes' } }));
  await replica.send(
    'CLUSTER',
    'MEET',
    '127.0.0.1',
    owner.port,
    (await owner.send('CONFIG', 'GET', 'cluster-port'))[1],
  );
  await until('it has met the rest', async () =>
    /state:ok.*known_nodes:4/s.test(await replica.send('CLUSTER', 'INFO')),
  );
  await replica.send('CLUSTER', 'REPLICATE', await owner.send('CLUSTER', 'MYID'));
  await until('it has the data', () => replica.send('DBSIZE'));
  await owner.kill();
  await replica.send('CLUSTER', 'FAILOVER', 'TAKEOVER');
  expect(await until('it has followed', () => get(store, 'halt'))).toBe('v');
});
