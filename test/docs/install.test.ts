import { exec, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { competent } from '../../src/demo/behaviours.ts';
import { startSimulatedProvider } from '../../src/demo/provider.ts';
import { clientOf, eventually, scratchFolder } from '../support/gateway.ts';
import { freePort } from '../support/redis.ts';

const INSTALL_MS = 300_000;
/** The user's own npm settings, and nothing of this test run's or of a gateway that they run. */
const inherited = Object.entries(process.env).filter(
  ([name]) => !/^(npm_|NODE_ENV|VITEST|CANARY|REDIS_URL|ADMIN_TOKEN|GATEWAY_API_KEY|HOST$|PORT$)/.test(name),
);
const env = { ...Object.fromEntries(inherited), npm_config_prefer_offline: 'true', npm_config_audit: 'false' };
const sh = async (command: string, cwd: string, more = {}) =>
  promisify(exec)(command, { cwd, env: { ...env, ...more }, maxBuffer: 2 ** 26 });

/** This checkout's files, with nothing installed or built. */
async function freshCopy() {
  const copy = scratchFolder();
  const files = (await sh('git ls-files -z', '.')).stdout.split('\0').filter((file) => file && existsSync(file));
  for (const file of files) cpSync(file, join(copy, file));
  return copy;
}

/** Runs a command that stays up, until it prints `ready`. */
async function keepRunning(command: string, cwd: string, more: object, ready: RegExp) {
  const child = spawn(command, { cwd, env: { ...env, ...more }, shell: true, detached: true });
  const closed = once(child, 'close');
  onTestFinished(async () => {
    if (child.exitCode === null) process.kill(-child.pid!, 'SIGTERM');
    await closed;
  });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (chunk) => {
      output += chunk;
    });
  }
  await Promise.race([closed, eventually(() => expect(output).toMatch(ready), INSTALL_MS)]);
  expect(output).toMatch(ready);
  return output;
}

async function simulated() {
  const provider = await startSimulatedProvider(
    { 'vendor/model-a': competent, 'vendor/model-b': competent },
    { apiKey: 'your-key' },
  );
  onTestFinished(() => provider.close());
  return provider;
}

test("the README's quick start works as written in a fresh clone, with no engine warning", {
  timeout: 2 * INSTALL_MS,
}, async () => {
  const [tour, start, curl] = [...readFileSync('README.md', 'utf8').matchAll(/^```sh\n(.*?)^```/gms)].map(
    ([, text]) => text!,
  );
  const [copy, provider, PORT] = await Promise.all([freshCopy(), simulated(), freePort()]);

  const started = await keepRunning(
    start!.replace(/https:\S+/, provider.baseUrl),
    copy,
    { PORT },
    /canarygate is listening/,
  );
  expect(started).not.toContain('EBADENGINE');
  const { stdout } = await sh(curl!.replace(':8080', `:${PORT}`), copy);
  expect(JSON.parse(JSON.parse(stdout).choices[0].message.content)).toMatchObject({
    severity: 'high',
    path: 'users.js',
  });

  expect(await keepRunning(tour!.split('\n')[0]!, copy, { PORT: 0 }, /The demo is up at/)).toMatch(/simulated/i);
});

test.each(['npm pack', 'a git URL'])(
  'installed elsewhere from %s, canary and serve run with the shipped fixtures and the console',
  { timeout: 2 * INSTALL_MS },
  async (source) => {
    const [copy, provider, PORT] = await Promise.all([freshCopy(), simulated(), freePort()]);
    // The other two tests each install from nothing.
    if (source === 'npm pack') symlinkSync(resolve('node_modules'), join(copy, 'node_modules'));
    const identity = '-c user.name=test -c user.email=test@example.com -c commit.gpgsign=false';
    await sh(source === 'npm pack' ? 'npm pack' : `git init -q && git add -A && git ${identity} commit -qm test`, copy);
    const home = join(scratchFolder(), 'home');
    mkdirSync(home);
    const { stderr } = await sh(
      `npm init -y && npm install ${source === 'npm pack' ? `${copy}/*.tgz` : `git+file://${copy}`}`,
      home,
    );
    expect(stderr).not.toContain('EBADENGINE');

    const settings = {
      CANARY_BASE_URL: provider.baseUrl,
      CANARY_API_KEY: 'your-key',
      CANARY_MODELS: 'vendor/model-a',
      PORT,
    };
    const { stdout } = await sh('node_modules/.bin/canarygate canary', home, settings);
    expect(JSON.parse(stdout)).toMatchObject({ model: 'vendor/model-a', passed: 15, halted: false });
    await keepRunning('node_modules/.bin/canarygate serve', home, settings, /canarygate is listening/);
    const gateway = clientOf(`http://127.0.0.1:${PORT}`);
    expect((await gateway.chat()).status).toBe(200);
    const script = /src="([^"]+\.js)"/.exec((await gateway.send('GET', '/console')).text)?.[1];
    expect((await fetch(new URL(script!, `${gateway.url}/console`))).headers.get('content-type')).toContain(
      'javascript',
    );
  },
);
