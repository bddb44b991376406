import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { addressOf, credentialFor } from '../../src/cli/address.ts';
import { competent } from '../../src/demo/behaviours.ts';
import { folderOf } from '../config/folder.ts';
import { ADMIN_TOKEN, scratchFolder, startGateway } from '../support/gateway.ts';
import { runCli, serveProcess } from '../support/process.ts';
import { operatorOf, withoutServer } from './shell.ts';

const sourceWith = (yaml: string | undefined, env = {}) => ({
  env,
  cwd: folderOf(yaml === undefined ? {} : { 'canarygate.yaml': yaml }),
});

test.each([
  [{}, undefined, {}, 'http://127.0.0.1:8080/'],
  [{}, undefined, { PORT: '9001', HOST: '0.0.0.0' }, 'http://127.0.0.1:9001/'],
  [
    {},
    'listen: { host: "::", port: 9002 }\nproviders: { p: { apiKey: "${UNSET}" } }',
    { PORT: '1' },
    'http://[::1]:9002/',
  ],
  [{}, 'not: [valid', { CANARYGATE_URL: 'https://gate.example/v1' }, 'https://gate.example/'],
  [
    { url: 'http://flag.example/gate' },
    undefined,
    { CANARYGATE_URL: 'http://other.example' },
    'http://flag.example/gate',
  ],
])('the address for %j, %j and %j is %s', async (options, yaml, env, expected) => {
  expect((await addressOf(options, sourceWith(yaml, env))).href).toBe(expected);
});

test.each([
  [{ url: 'localhost:9000' }, undefined, /--url must be like/],
  [{ url: 'http://user:secret@gate.example' }, undefined, /no credentials/],
  [{}, 'listen: { port: 0 }', /give its address with --url/],
  [{}, 'listen: { port: "${UNSET}" }', /canarygate.yaml:1: listen.port.*UNSET/],
])('no address is guessed from %j and %j', async (options, yaml, message) => {
  await expect(addressOf(options, sourceWith(yaml))).rejects.toThrow(message);
});

test("the generated token is given only for loopback or the configuration's own address", async () => {
  const source = sourceWith('listen: { host: gate.example, port: 9000 }\nstore: { dir: data }');
  mkdirSync(join(source.cwd, 'data'));
  writeFileSync(join(source.cwd, 'data/admin-token'), 'generated\n');
  const tokenFor = async (url: string) => (await credentialFor(new URL(url), {}, source)).token;
  expect(await tokenFor('http://localhost:1')).toBe('generated');
  expect(await tokenFor('http://gate.example:9000')).toBe('generated');
  await expect(tokenFor('http://gate.example:9001')).rejects.toThrow('Set ADMIN_TOKEN');
});

test("a shell with none of the providers' variables finds the gateway and its generated token", async () => {
  const { place } = await withoutServer({ a: competent });
  const gateway = await serveProcess({ ...place, env: { ...place.env, PORT: '0' } });
  const halted = await runCli(['halt', 'a', '--reason', 'test'], {
    cwd: place.cwd,
    env: { PORT: new URL(gateway.url).port },
  });
  expect(halted.code).toBe(0);
  expect((await gateway.state()).models.a.halted).toBe(true);
});

test('among several admins one must be named, unless this shell has only one token', async () => {
  const gateway = await startGateway(
    { a: competent },
    { settings: { auth: { admins: { day: ADMIN_TOKEN, night: 'night-token' } } } },
  );
  const cwd = scratchFolder();
  const yaml = `listen: { port: ${new URL(gateway.url).port} }\nauth: { admins: { day: "\${DAY}", night: "\${NIGHT}" } }`;
  writeFileSync(join(cwd, 'canarygate.yaml'), yaml);
  const both = { cwd, env: { DAY: ADMIN_TOKEN, NIGHT: 'night-token' } };
  const halt = ['halt', 'a', '--reason', 'test'];
  expect(await runCli(halt, both)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--as day or --as night'),
  });
  await runCli([...halt, '--as', 'night'], both);
  await runCli(['promote', 'a', '--reason', 'test', '--force'], { cwd, env: { DAY: ADMIN_TOKEN } });
  expect((await gateway.get('/audit')).body.items).toMatchObject([{ by: 'day' }, { by: 'night' }]);
});

test('a wrong token, a server that is no gateway and a stopped gateway each exit 2 with the cause', async () => {
  const gateway = await startGateway({ a: competent });
  const cli = operatorOf(gateway.url);
  const failed = (cause: string) => ({ code: 2, stdout: '', stderr: expect.stringContaining(cause) });
  const wrong = { ...cli.place, env: { ...cli.place.env, ADMIN_TOKEN: 'wrong' } };
  expect(await runCli(['queue'], wrong)).toMatchObject(failed('came from ADMIN_TOKEN'));
  expect(await cli('queue', '--url', gateway.provider.baseUrl)).toMatchObject(failed('not as canarygate does'));
  await gateway.close();
  expect(await cli('state')).toMatchObject(failed('ECONNREFUSED'));
});
