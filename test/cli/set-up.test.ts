import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { VERSION } from '../../src/app/version.ts';
import { escapeControlChars } from '../../src/cli/output/escape.ts';
import { buildProgram } from '../../src/cli/program.ts';
import { competent, failing } from '../../src/demo/behaviours.ts';
import { scratchFolder, settingsFor } from '../support/gateway.ts';
import { runCli } from '../support/process.ts';
import { withoutServer } from './shell.ts';

test('every command has --json, and an example of itself in its help', () => {
  const leaves = (command: Command): Command[] =>
    command.commands.length > 0 ? command.commands.flatMap(leaves) : [command];
  const commands = leaves(buildProgram());
  expect(commands.map((command) => command.name())).toEqual(expect.arrayContaining(['serve', 'resolve', 'export']));
  for (const command of commands) {
    let help = '';
    command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
    expect(help).toMatch(new RegExp(`--json.*Examples?:\n  canarygate (\\w+ )?${command.name()}`, 's'));
  }
});

test('help and the version exit 0, and a usage mistake or no configuration exits 2', async () => {
  const place = { cwd: scratchFolder() };
  expect(await runCli(['--version'], place)).toEqual({ code: 0, stdout: `${VERSION}\n`, stderr: '' });
  expect((await runCli(['queue', 'retry', '--help'], place)).code).toBe(0);
  for (const args of [[], ['stat'], ['promote', 'a'], ['probe', '--require', 'poetry'], ['serve'], ['canary']])
    expect(await runCli(args, place)).toMatchObject({
      code: 2,
      stdout: '',
      stderr: expect.not.stringContaining('unexpected'),
    });
});

test('init writes a file that check accepts, and replaces one only with --force', async () => {
  const { place } = await withoutServer({ 'model-a': competent, 'model-b': competent });
  const written = () => readFileSync(join(place.cwd, 'canarygate.yaml'), 'utf8');
  expect((await runCli(['init', '--preset', 'pr-agent'], place)).code).toBe(0);
  expect(await runCli(['check', '--providers', '--store'], place)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('contract pr-agent'),
  });
  expect(await runCli(['init'], place)).toMatchObject({ code: 2, stderr: expect.stringContaining('--force') });
  expect((await runCli(['init', '--force', '--preset', 'nobody'], place)).code).toBe(2);
  expect(written()).toContain('contract: pr-agent');
  await runCli(['init', '--force'], place);
  expect(written()).toContain('contract: review');
});

test('check exits 1 and names a mistake, a model that fails and an alert that is refused', async () => {
  const { provider, place } = await withoutServer({ a: competent, b: failing(402) });
  const file = join(place.cwd, 'canarygate.yaml');
  const more = {
    providers: { sim: { apiKey: 'sk-test' } },
    alerts: [{ type: 'slack', url: `${provider.baseUrl}/no-such-hook` }],
  };
  writeFileSync(file, JSON.stringify(settingsFor(provider.baseUrl, ['a', 'b'], more)));
  expect((await runCli(['check'], place)).code).toBe(0);
  expect(provider.calls).toEqual([]);

  const tried = await runCli(['check', '--providers', '--alerts', '--json'], place);
  expect(tried.code).toBe(1);
  expect(JSON.parse(tried.stdout).checks.slice(2)).toMatchObject([
    { subject: 'model a', ok: true },
    { subject: 'model b', ok: false },
    { subject: 'alerts[0] (slack)', ok: false, detail: expect.stringContaining('404') },
  ]);
  expect(provider.calls).toHaveLength(2);

  writeFileSync(file, 'modles: {}');
  expect(await runCli(['check'], place)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('canarygate.yaml:1: modles'),
  });
});

test('check shows what it asked when the provider knows no such thing, and notices a missing /v1', async () => {
  const { provider, place } = await withoutServer({ a: competent });
  const check = async (env: object) =>
    (await runCli(['check', '--providers'], { ...place, env: { ...place.env, ...env } })).stdout;
  expect(await check({ CANARY_BASE_URL: `${new URL(provider.baseUrl).origin}?key=secret` })).toMatch(
    /asked for "a" at http:[/\d.:]+ Most base URLs end in \/v1\.\n/,
  );
  expect(await check({ CANARY_MODELS: 'b' })).toContain(`asked for "b" at ${provider.baseUrl}.\n`);
});

test('init --preset with no name lists the names', async () => {
  expect(await runCli(['init', '--preset'], { cwd: scratchFolder() })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('code-review-gpt, pr-agent'),
  });
});

test('inert text holds nothing that a terminal obeys, and inert JSON keeps its value', () => {
  const unit = fc.oneof(
    fc.string({ unit: 'binary', maxLength: 1 }),
    fc.constantFrom(...'\x1b\r\n\x7f\x9b\u202e\u2066\u2028\u{e0041}\\"'),
  );
  const holds = (text: string) => {
    expect(escapeControlChars(text)).not.toMatch(/[\p{Cc}\p{Cf}\u2028\u2029]/u);
    expect(JSON.parse(escapeControlChars(JSON.stringify(text)))).toBe(text);
  };
  fc.assert(fc.property(fc.string({ unit }), holds), { seed: 6, numRuns: 500 });
});
