import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import type { RedisConfig } from '../../src/config/types.ts';
import { needProgram } from './programs.ts';

const HOST = '127.0.0.1';
const BASE = { kind: 'redis', prefix: 'canarygate', db: 0 } as const;

export interface RedisOptions {
  /** Lines of redis.conf, over the defaults: append-only, with an fsync on each write. */
  settings?: Record<string, string | number>;
  password?: string;
  /** Serve TLS only, with a new self-signed certificate. */
  tls?: boolean;
}

export interface TestRedis {
  url: string;
  port: number;
  config: RedisConfig;
  /** Sends one command on a connection of its own. */
  send(command: string, ...args: (string | number)[]): Promise<any>;
  /** For SIGSTOP and SIGCONT. */
  signal(signal: NodeJS.Signals): void;
  /** kill -9, keeping its files. */
  kill(): Promise<void>;
  /** kill -9 if it is running, then start again on the same port and files. */
  restart(): Promise<void>;
  /** Ends it and removes its files. */
  stop(): Promise<void>;
}

const running = new Set<ChildProcess>();
process.on('exit', () => {
  for (const child of running) child.kill('SIGKILL');
});

/** From below the range that the system hands out, where any outgoing connection could take it before it is used. */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = randomInt(12_000, 32_000);
    const server = createServer().listen(port, HOST);
    try {
      await once(server, 'listening');
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'EADDRINUSE') continue;
      throw error;
    }
    await once(server.close(), 'close');
    return port;
  }
}

/** Polls until `check` gives something truthy without throwing. */
export async function until<T>(what: string, check: () => T | Promise<T>, ms = 40_000): Promise<T> {
  const deadline = Date.now() + ms;
  let cause: unknown;
  while (Date.now() < deadline) {
    try {
      const result = await check();
      if (result) return result;
    } catch (error) {
      cause = error;
    }
    await sleep(25);
  }
  throw new Error(`Gave up waiting until ${what}.`, { cause });
}

function certify(dir: string) {
  const request = 'req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=localhost -keyout key.pem -out cert.pem';
  const openssl = needProgram('openssl', { apt: 'openssl', brew: 'openssl' });
  execFileSync(openssl, [...request.split(' '), '-addext', `subjectAltName=IP:${HOST}`], { cwd: dir, stdio: 'pipe' });
  return { ca: readFileSync(join(dir, 'cert.pem'), 'utf8') };
}

async function launch({ settings, password, tls: secure }: RedisOptions, flags: string[]): Promise<TestRedis> {
  const dir = mkdtempSync(join(tmpdir(), 'canarygate-redis-'));
  const tls = secure ? certify(dir) : undefined;
  const port = await freePort();
  const files = { 'tls-cert-file': 'cert.pem', 'tls-key-file': 'key.pem', 'tls-auth-clients': 'no' };
  const lines = {
    bind: HOST,
    ...(tls ? { port: 0, 'tls-port': port, ...files } : { port }),
    ...(password && { requirepass: password }),
    ...(settings?.['cluster-enabled'] && { 'cluster-port': await freePort() }),
    ...settings,
  };
  const conf = join(dir, 'redis.conf');
  writeFileSync(
    conf,
    Object.entries(lines).reduce((text, [name, value]) => `${text}${name} ${value}\n`, ''),
  );

  const send: TestRedis['send'] = async (command, ...args) => {
    const once = { lazyConnect: true, retryStrategy: null, enableReadyCheck: false, disconnectTimeout: 0 };
    const client = new Redis({ host: HOST, port, password, tls, protocol: 2, socketTimeout: 10_000, ...once });
    client.on('error', () => {});
    try {
      await client.connect();
      return await client.call(command, ...args);
    } finally {
      client.disconnect();
    }
  };
  let child: ChildProcess | undefined;
  const kill = async () => {
    if (child && running.has(child) && child.kill('SIGKILL')) await once(child, 'exit');
  };
  const restart = async () => {
    await kill();
    const started = spawn('redis-server', [conf, ...flags], { cwd: dir, stdio: 'ignore' });
    child = started;
    running.add(started.on('exit', () => running.delete(started)));
    const answers = async () => (await send('INFO', 'server')).includes(`process_id:${started.pid}\r`) && send('PING');
    await until('Redis answers', () => !running.has(started) || answers());
    if (!running.has(started)) throw new Error(`redis-server did not start with:\n${readFileSync(conf, 'utf8')}`);
  };
  const stop = async () => {
    await kill();
    rmSync(dir, { recursive: true, force: true, maxRetries: 3 });
  };
  await restart().catch(async (error) => {
    await stop();
    throw error;
  });
  return {
    url: `${tls ? 'rediss' : 'redis'}://${password ? `:${encodeURIComponent(password)}@` : ''}${HOST}:${port}`,
    port,
    config: { ...BASE, topology: { kind: 'standalone', host: HOST, port }, password, tls },
    send,
    signal: (signal) => void child?.kill(signal),
    kill,
    restart,
    stop,
  };
}

/** Another process can take a free port before the server binds it, so a failed start gets a second try. */
function start(options: RedisOptions, flags: string[] = []): Promise<TestRedis> {
  return launch(options, flags).catch(() => launch(options, flags));
}

/** A real redis-server on a free loopback port, in a folder of its own. */
export function startRedis(options: RedisOptions = {}): Promise<TestRedis> {
  const durable = { appendonly: 'yes', appendfsync: 'always', save: '""', 'repl-diskless-sync-delay': 0 };
  return start({ ...options, settings: { ...durable, ...options.settings } });
}

const addressOf = ({ port }: TestRedis) => ({ host: HOST, port });
const stopAll = (servers: TestRedis[]) => async () => void (await Promise.all(servers.map((server) => server.stop())));

/** A replica says that its link is up as much as a second before the primary starts to stream to it. */
async function inSync(primary: TestRedis, replica: TestRedis) {
  await until('the replica is attached', async () =>
    (await replica.send('INFO', 'replication')).includes('link_status:up'),
  );
  await primary.send('SET', 'in-sync', 1);
  await until('writes reach the replica', () => replica.send('GET', 'in-sync'));
  await primary.send('DEL', 'in-sync');
}

/** A primary, its replica, and one Sentinel that fails over after a second of silence. */
export async function startSentinel() {
  const name = 'main';
  const first = await startRedis();
  const second = await startRedis({ settings: { replicaof: `${HOST} ${first.port}` } });
  await inSync(first, second);
  const settings = {
    'sentinel monitor': `${name} ${HOST} ${first.port} 1`,
    'sentinel down-after-milliseconds': `${name} 1000`,
    'sentinel failover-timeout': `${name} 3000`,
  };
  const sentinel = await start({ settings }, ['--sentinel']);
  await until('Sentinel knows the replica', async () =>
    (await sentinel.send('SENTINEL', 'REPLICAS', name)).some((fields: string[]) => fields.includes('ok')),
  );
  const primary = async () => {
    const [, port] = await sentinel.send('SENTINEL', 'GET-MASTER-ADDR-BY-NAME', name);
    return Number(port) === first.port ? first : second;
  };
  const config: RedisConfig = { ...BASE, topology: { kind: 'sentinel', name, sentinels: [addressOf(sentinel)] } };
  return {
    config,
    sentinel,
    nodes: [first, second],
    primary,
    /** Has Sentinel promote the replica while the primary is still up. To fail over by a crash, kill `primary()`. */
    async failover() {
      const old = await primary();
      await until('Sentinel starts a failover', () => sentinel.send('SENTINEL', 'FAILOVER', name));
      await until('the replica is promoted', async () => (await primary()) !== old);
    },
    stop: stopAll([sentinel, first, second]),
  };
}

/** Three primaries that share the slots. */
export async function startCluster() {
  const settings = { 'cluster-enabled': 'yes' };
  const nodes = await Promise.all([0, 1, 2].map(() => startRedis({ settings })));
  const [, bus] = await nodes[0]!.send('CONFIG', 'GET', 'cluster-port');
  for (const [index, node] of nodes.entries()) {
    await node.send('CLUSTER', 'ADDSLOTSRANGE', index * 5462, Math.min(index * 5462 + 5461, 16383));
    await node.send('CLUSTER', 'SET-CONFIG-EPOCH', index + 1);
    if (index > 0) await node.send('CLUSTER', 'MEET', HOST, nodes[0]!.port, bus);
  }
  for (const node of nodes) {
    await until('the cluster is up', async () => (await node.send('CLUSTER', 'INFO')).includes('cluster_state:ok'));
  }
  const config: RedisConfig = { ...BASE, topology: { kind: 'cluster', nodes: nodes.map(addressOf) } };
  return { config, nodes, stop: stopAll(nodes) };
}
