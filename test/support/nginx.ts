import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { eventually, scratchFolder } from './gateway.ts';
import { needUnpacked } from './programs.ts';

/** A real nginx in front of `target`, with its default settings but for `directives`. It stops when the test ends. */
export async function startNginx(target: string, directives = ''): Promise<string> {
  const program = needUnpacked('usr/sbin/nginx', { apt: ['nginx'], brew: 'nginx' });
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as AddressInfo;
  await new Promise((closed) => probe.close(closed));
  const folder = scratchFolder();
  const temps = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((name) => `${name}_temp_path ${folder};`);
  writeFileSync(
    join(folder, 'nginx.conf'),
    `daemon off; master_process off; pid nginx.pid; events {}
     http { access_log off; ${temps.join(' ')}
       server { listen 127.0.0.1:${port}; location / { proxy_pass ${target}; ${directives} } } }`,
  );
  const nginx = spawn(program, ['-p', folder, '-c', 'nginx.conf', '-e', 'error.log'], { stdio: 'ignore' });
  onTestFinished(() => void nginx.kill());
  const url = `http://127.0.0.1:${port}`;
  await eventually(() => fetch(`${url}/state`));
  return url;
}
