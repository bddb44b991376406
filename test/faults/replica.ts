import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { request } from 'undici';
import { until } from '../support/redis.ts';

export const ADMIN_TOKEN = 'SECRET-admin-token';

/** `heapMb` is after a full collection, and `rssMb` before it. */
export interface Gauge {
  rssMb: number;
  heapMb: number;
  peakMb: number;
  cpuMs: number;
}

const running = new Set<ChildProcess>();
process.on('exit', () => {
  for (const child of running) child.kill('SIGKILL');
});

/** A `canarygate serve` process from a build folder. Each start takes a new free port. */
export class Replica {
  url = '';
  /** Times that it ended without being told to. */
  crashes = 0;
  onLog: (line: string) => void = () => {};
  private child: ChildProcess | undefined;
  private exited: Promise<number | null> = Promise.resolve(null);
  private readonly folder = mkdtempSync(join(tmpdir(), 'canarygate-replica-'));
  private readonly main: string;

  constructor(build: string) {
    this.main = resolve(build, 'cli/main.js');
  }

  /** `settings` are as in canarygate.yaml. */
  async start(settings: Record<string, any>): Promise<this> {
    const auth = { admins: { 'on-call': ADMIN_TOKEN }, ...settings.auth };
    writeFileSync(join(this.folder, 'canarygate.yaml'), JSON.stringify({ ...settings, auth, listen: { port: 0 } }));
    const flags = ['--expose-gc', '--import', new URL('gauge.mjs', import.meta.url).href];
    const child = spawn(process.execPath, [...flags, this.main, 'serve'], {
      cwd: this.folder,
      env: {},
      stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
    });
    this.child = child;
    running.add(child);
    this.exited = once(child, 'close').then(([code]) => {
      running.delete(child);
      if (this.child === child) this.crashes++;
      return code;
    });
    let url: string | undefined;
    let last = '';
    for (const input of [child.stdout!, child.stderr!]) {
      createInterface({ input }).on('line', (line) => {
        url ??= /"url":"([^"]+)"/.exec(line)?.[1];
        last = line;
        this.onLog(line);
      });
    }
    await until('the gateway listens', () => url || !running.has(child));
    if (!url) throw new Error(`The gateway did not start: ${last}`);
    this.url = url;
    return this;
  }

  /** A GET, or with a body a POST, as an admin. */
  async ask(path: string, body?: object): Promise<{ status: number; text: string; body: any }> {
    const response = await request(this.url + path, {
      method: body ? 'POST' : 'GET',
      headers: { authorization: `Bearer ${ADMIN_TOKEN}`, 'content-type': 'application/json' },
      body: body && JSON.stringify(body),
    });
    const text = await response.body.text();
    return { status: response.statusCode, text, body: text.startsWith('{') ? JSON.parse(text) : undefined };
  }

  async inFlight(): Promise<number> {
    return Number(/^canarygate_requests_in_flight (\d+)/m.exec((await this.ask('/metrics')).text)?.[1]);
  }

  /** Waits until every model has had its first run and its probes. */
  async settled(): Promise<this> {
    const ready = async () => {
      const { status, body } = await this.ask('/state');
      return status === 200 && Object.values<any>(body.models).every((model) => model.runs > 0 && model.probeReport);
    };
    await until('every model has had a run', ready, 120_000);
    return this;
  }

  async gauge(): Promise<Gauge> {
    this.child!.send('gauge');
    return (await once(this.child!, 'message'))[0];
  }

  signal(signal: 'SIGSTOP' | 'SIGCONT'): void {
    this.child?.kill(signal);
  }

  /** Gives its exit code. */
  end(signal: 'SIGKILL' | 'SIGTERM'): Promise<number | null> {
    this.child?.kill(signal);
    this.child = undefined;
    return this.exited;
  }

  async remove(): Promise<void> {
    await this.end('SIGKILL');
    rmSync(this.folder, { recursive: true, force: true });
  }
}
