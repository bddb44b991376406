import { execSync } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { competent } from '../../src/demo/behaviours.ts';
import { type Behaviour, startSimulatedProvider } from '../../src/demo/provider.ts';
import { freePort } from '../support/redis.ts';
import type { Target } from './load.ts';
import type { Machine } from './machine.ts';
import { start } from './processes.ts';
import { BUILD, completion, review } from './replies.ts';

export interface Mock extends Target {
  /** Adds a reply, whose name ends in .json or .sse, for requests to name. */
  add(name: string, body: string): string;
  /** Fails if nginx has put a body on disk. */
  stop(): Promise<void>;
}

export const MODELS = Array.from({ length: 30 }, (_, index) => `model-${index + 1}`);
export const OFF_CONTRACT = 'off-contract.json';

function echoModule() {
  const folder = /--modules-path=(\S+)/.exec(execSync('nginx -V 2>&1', { encoding: 'utf8' }))?.[1];
  const file = `${folder}/ngx_http_echo_module.so`;
  if (!existsSync(file)) throw new Error("The mock needs nginx's echo module, which Debian's nginx-light brings.");
  return file;
}

// nginx's own `return` would answer before the body had arrived; the echo module reads it all first.
// A request that names no reply is the canary's, and goes on to a simulated model that reviews it.
const configOf = (port: number, folder: string, simulated: string) => `
load_module ${echoModule()};
daemon off;
master_process off;
pid nginx.pid;
error_log stderr warn;
events { worker_connections 2048; }
http {
  access_log off;
  ${['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path ${kind};`).join(' ')}
  client_max_body_size 4m;
  client_body_buffer_size 4m;
  client_body_in_single_buffer on;
  keepalive_requests 1000000000;
  keepalive_timeout 1h;
  open_file_cache max=100;
  etag off;
  max_ranges 0;
  types { application/json json; text/event-stream sse; }
  server {
    listen 127.0.0.1:${port};
    location /v1/ { set $asked $uri; echo_read_request_body; echo_exec /choose; }
    location = /choose {
      internal;
      # Not a map, which would hash the whole body. Files go only to a GET, which error_page turns the request into.
      error_page 418 =200 /replies/$reply;
      if ($request_body ~ "^.{0,200}?\\[reply (?<reply>[\\w.-]+)\\]") { return 418; }
      proxy_pass ${new URL(simulated).origin}$asked;
    }
    location /replies/ { internal; root "${folder}"; }
  }
}`;

/** The provider that every contender calls: nginx, answering each request with the file that the request names. */
export async function startMock(machine: Machine): Promise<Mock> {
  const behaviour: Behaviour = (call) => ({ kind: 'text', text: competent(call), ...BUILD });
  const simulated = await startSimulatedProvider(Object.fromEntries(MODELS.map((name) => [name, behaviour])));
  const cwd = machine.folder('mock');
  mkdirSync(join(cwd, 'replies'));
  const add = (name: string, body: string) => {
    writeFileSync(join(cwd, 'replies', name), body);
    return name;
  };
  add('review.json', completion(review(150)));
  add(OFF_CONTRACT, completion(review(150, 'warning')));

  const port = await freePort();
  const origin = `http://127.0.0.1:${port}`;
  writeFileSync(join(cwd, 'nginx.conf'), configOf(port, cwd, simulated.baseUrl));
  // Otherwise malloc returns each large body's memory to the kernel, and the mock's time goes on page faults.
  const env = { MALLOC_MMAP_THRESHOLD_: String(2 ** 24), MALLOC_TRIM_THRESHOLD_: String(2 ** 28) };
  const running = start(['nginx', '-p', cwd, '-c', 'nginx.conf'], { core: machine.cores.rest, cwd, env });
  await running.until('the mock listens', () => fetch(`${origin}/replies/`));
  const stop = async () => {
    await Promise.all([running.stop(), simulated.close()]);
    if (running.output().includes('buffered to a temporary file')) throw new Error('The mock spilled a body to disk.');
  };
  return { origin, headers: {}, running, add, stop };
}
