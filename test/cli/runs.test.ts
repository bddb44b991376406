import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { competent, downgrading, failing, offContract } from '../../src/demo/behaviours.ts';
import { alwaysOk, cannotAvoidLetter } from '../support/behaviours.ts';
import { runCli } from '../support/process.ts';
import { jsonLines, sh, withoutServer } from './shell.ts';

const MANUAL = readFileSync(new URL('../../docs/cli.md', import.meta.url), 'utf8');

test('canary prints a JSON line for each model, and exits 1 while one is halted, even after a clean run', async () => {
  const { provider, place } = await withoutServer({ good: competent, bad: downgrading });
  const first = await runCli(['canary'], place);
  expect(first.code).toBe(1);
  expect(first.stderr).toMatch(/embedded store.*bad is halted.*below its floor/s);
  expect(jsonLines(first.stdout)).toMatchObject([
    { model: 'good', contractFailures: 0, directionFailures: 0, errors: 0, weight: 2, halted: false },
    { model: 'bad', weight: 0, halted: true },
  ]);
  provider.set('bad', competent);
  expect((await runCli(['canary', '--model', 'bad'], place)).code).toBe(1);
  expect((await runCli(['canary', '--model', 'good'], place)).code).toBe(0);
  expect((await runCli(['probe', '--model', 'bad', '--require', 'chat'], place)).code).toBe(1);
  expect(await runCli(['canary', '--model', 'god'], place)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('good'),
  });
});

test('a halt found with no server is read and lifted with none, by the commands that are printed', async () => {
  const { provider, place } = await withoutServer({ 'vendor/a': downgrading });
  const printed = (output: string, name: string) => new RegExp(`canarygate ${name} .*`).exec(output)![0];
  const evidence = await sh(printed((await runCli(['canary'], place)).stderr, 'state'), place);
  expect(evidence.stdout).toMatch(/is halted.*sqli-string-concat.*SELECT/s);
  expect((await sh(printed(evidence.stdout, 'promote'), place)).code).toBe(1);

  provider.set('vendor/a', competent);
  const clean = await sh(printed(evidence.stdout, 'canary'), place);
  expect((await sh(printed(clean.stderr, 'promote'), place)).code).toBe(0);
  expect(jsonLines((await runCli(['canary'], place)).stdout)).toMatchObject([{ halted: false, weight: 2 }]);
});

test('--local in a folder with no store says so, and makes none', async () => {
  const { place } = await withoutServer({ a: competent });
  expect(await runCli(['state', '--local'], place)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('There is no store'),
  });
  expect(readdirSync(place.cwd)).toEqual([]);
});

test('a first strike exits 0 with a warning, and the second exits 1', async () => {
  const { place } = await withoutServer({ a: offContract });
  expect(await runCli(['canary'], place)).toMatchObject({ code: 0, stderr: expect.stringContaining('a has a strike') });
  expect((await runCli(['canary'], place)).code).toBe(1);
});

test('an outage exits 2, and never looks like a pass', async () => {
  const { place } = await withoutServer({ up: competent, down: failing(401) });
  expect(await runCli(['canary'], place)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('down got no verdict'),
  });
  const probed = await runCli(['probe', '-m', 'down'], place);
  expect(probed.code).toBe(2);
  expect(JSON.parse(probed.stdout).map((row: any) => row.status)).toEqual(['UNKNOWN', 'UNKNOWN', 'UNKNOWN']);
  expect((await runCli(['probe', '-m', 'down', '--require', 'chat'], place)).code).toBe(1);
});

test('probe prints a row for each model and probe, and --require follows the ladder', async () => {
  const { place } = await withoutServer({ a: cannotAvoidLetter });
  const { code, stdout } = await runCli(['probe', '--require', 'rewrite'], place);
  const row = { route: 'default', model: 'a', slowest_s: expect.any(Number), probe_version: 1 };
  expect(code).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject([
    { ...row, probe: 'json', status: 'PASS', reason: null },
    { ...row, probe: 'negative', status: 'FAIL', reason: expect.any(String) },
    { ...row, probe: 'echo', status: 'PASS' },
  ]);
});

test("the manual's batch gate works as written", async () => {
  const [line] = /^canarygate probe --require extraction && \.\/batch$/m.exec(MANUAL)!;
  const { provider, place } = await withoutServer({ a: cannotAvoidLetter, b: alwaysOk });
  writeFileSync(join(place.cwd, 'batch'), '#!/bin/sh\necho batch ran\n', { mode: 0o755 });
  expect(await sh(line, place)).toMatchObject({ code: 0, stdout: expect.stringContaining('batch ran') });
  provider.set('a', alwaysOk);
  expect(await sh(line, place)).toMatchObject({ code: 1, stdout: expect.not.stringContaining('batch ran') });
});

test("the manual's crontab line is silent on a good day, and speaks on a bad one", async () => {
  const line = /^```crontab\n(?:\S+ ){5}([^%\n]+)$/m.exec(MANUAL)![1]!;
  const { provider, place } = await withoutServer({ a: competent });
  expect(await sh(line, place)).toEqual({ code: 0, stdout: '', stderr: '' });
  provider.set('a', downgrading);
  expect((await sh(line, place)).stdout).toMatch(/exited 1.*a is halted/s);
  expect(jsonLines(readFileSync(join(place.cwd, 'canary.jsonl'), 'utf8'))).toMatchObject([
    { halted: false },
    { halted: true },
  ]);
});
