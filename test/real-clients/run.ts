// Runs an outside client as a user would, but with nothing of the user's: no settings, no keys and no way out.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { scratchFolder } from '../support/gateway.ts';

/** A request holds this only once its client has read the change. */
export const CHANGED = 'WHERE id = " + req.query.id';

/** A repository in which a SQL injection is staged. */
export function repositoryWithChange() {
  const cwd = scratchFolder();
  const git = (line: string) =>
    execFileSync('git', line.split(' '), { cwd, env: { PATH: process.env.PATH, HOME: cwd }, stdio: 'pipe' });
  const add = (query: string) => {
    writeFileSync(join(cwd, 'users.js'), `export function find(db, req) {\n  return db.query(${query});\n}\n`);
    git('add users.js');
  };
  git('init -b main');
  add('"SELECT * FROM users WHERE id = ?", [req.query.id]');
  git('-c user.name=test -c user.email= commit -m start');
  add(`"SELECT * FROM users ${CHANGED}`);
  return cwd;
}

/** Variables that send whatever is not for loopback to a proxy that refuses it. */
async function noWayOut() {
  const proxy = createServer((_request, response) => response.writeHead(403).end());
  proxy.on('connect', (_request, socket) => socket.on('error', () => {}).end('HTTP/1.1 403 Forbidden\r\n\r\n'));
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => proxy.close().closeAllConnections());
  const url = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  return { HTTP_PROXY: url, HTTPS_PROXY: url, NO_PROXY: '127.0.0.1,localhost', NODE_USE_ENV_PROXY: '1' };
}

interface Options {
  cwd: string;
  /** Folders that go first on PATH. */
  path: string[];
  env: Record<string, string>;
}

/** Starts shell commands with an empty HOME. They and their children are killed by `stop`, or when the test ends. */
export async function startCommands(commands: string, { cwd, path, env }: Options) {
  const temporary = scratchFolder();
  const child = spawn('bash', ['--noprofile', '--norc', '-ec', commands], {
    cwd,
    detached: true,
    stdio: ['ignore', 'pipe', 'pipe'],
    env: {
      PATH: [...path, dirname(process.execPath), '/usr/bin', '/bin'].join(':'),
      HOME: scratchFolder(),
      TMPDIR: temporary,
      XDG_RUNTIME_DIR: temporary,
      ...(await noWayOut()),
      ...env,
    },
  });
  const ended = Promise.all([once(child, 'close'), text(child.stdout), text(child.stderr)]).then(
    ([[code], stdout, stderr]) => ({ code: code as number | null, stdout, output: stdout + stderr }),
  );
  const stop = () => {
    if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid!, 'SIGKILL');
    return ended;
  };
  onTestFinished(async () => void (await stop()));
  return { ended, stop };
}
