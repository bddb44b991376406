import { appendFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { type Behaviour, competent, slow } from '../../src/demo/behaviours.ts';
import { patchedBuild } from '../support/build.ts';
import { eventually, scratchFolder, settingsFor, startGateway } from '../support/gateway.ts';
import { launch, runCli } from '../support/process.ts';
import { STORE_KINDS } from '../support/stores.ts';
import { jsonLines, withoutServer } from './shell.ts';

const FIXTURES = 15;
const PROBE_CALLS = 6;

/** Starts a command, and stops it while it waits on the call after the first `answered`. */
async function stopAfter(answered: number, args: string[], signal: NodeJS.Signals) {
  let seen = 0;
  const setting = await withoutServer({ a: (call) => (seen++ === answered ? slow(600_000)(call) : competent(call)) });
  const running = launch(args, setting.place);
  await eventually(() => expect(seen).toBe(answered + 1));
  const ended = await running.kill(signal);
  setting.provider.calls.length = 0;
  return { ...setting, ended };
}

test('a canary killed half-way pays only for the calls it had not made, and the next run replays nothing', async () => {
  const args = ['canary', '--cassette', 'tape.jsonl'];
  const { place, calls } = await stopAfter(7, args, 'SIGKILL');
  appendFileSync(join(place.cwd, 'tape.jsonl'), '{"key":"torn');
  const resumed = await runCli(args, place);
  expect(resumed).toMatchObject({ code: 0, stderr: expect.stringContaining('Replayed 7 calls') });
  expect(jsonLines(resumed.stdout)).toMatchObject([{ passed: FIXTURES, weight: 2 }]);
  expect(calls('fixture')).toBe(FIXTURES - 7);
  await runCli(args, place);
  expect(calls('fixture')).toBe(2 * FIXTURES - 7);
});

test.each([
  ['canary', 'SIGINT', 'fixture', FIXTURES],
  ['probe', 'SIGTERM', 'probe', PROBE_CALLS],
] as const)(
  '%s stopped by %s exits 2, gives up its turn, and resumes from the store',
  async (command, signal, kind, all) => {
    const { place, calls, ended } = await stopAfter(3, [command], signal);
    expect(ended).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining('Interrupted') });
    expect(await runCli([command], place)).toMatchObject({ code: 0, stderr: expect.not.stringContaining('Waiting') });
    expect(calls(kind)).toBe(all - 3);
  },
);

test('a killed probe resumes from its cassette alone, and a torn last line costs one call', async () => {
  const args = ['probe', '--cassette', 'tape.jsonl'];
  const { place, calls } = await stopAfter(4, args, 'SIGKILL');
  rmSync(join(place.cwd, '.canarygate'), { recursive: true });
  const tape = join(place.cwd, 'tape.jsonl');
  writeFileSync(tape, readFileSync(tape, 'utf8').slice(0, -20));
  const resumed = await runCli(args, place);
  expect(resumed).toMatchObject({ code: 0, stderr: expect.stringMatching(/Replayed 3 calls.*begun \d+ s ago/) });
  expect(calls('probe')).toBe(PROBE_CALLS - 3);
});

test('a cassette from another probe version replays nothing', async () => {
  const { place, calls } = await withoutServer({ a: competent });
  const args = ['probe', '--cassette', 'tape.jsonl'];
  await runCli(args, place);
  expect((await runCli(args, place)).stderr).toContain('Replayed 6 calls');

  const build = process.env.CANARYGATE_TEST_BUILD as string;
  const next = patchedBuild(build, /PROBE_VERSION = \d+/, 'PROBE_VERSION = 999');
  onTestFinished(() => {
    process.env.CANARYGATE_TEST_BUILD = build;
    rmSync(next, { recursive: true });
  });
  process.env.CANARYGATE_TEST_BUILD = next;
  const upgraded = await runCli(args, place);
  expect(upgraded.stderr).toContain('Replayed 0 calls');
  expect(JSON.parse(upgraded.stdout)[0].probe_version).toBe(999);
  expect(calls('probe')).toBe(2 * PROBE_CALLS);
});

test('a file that is no cassette is refused and left alone', async () => {
  const { place } = await withoutServer({ a: competent });
  writeFileSync(join(place.cwd, 'notes'), 'mine');
  expect(await runCli(['probe', '--cassette', 'notes'], place)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('not a cassette'),
  });
  expect(readFileSync(join(place.cwd, 'notes'), 'utf8')).toBe('mine');
});

test.each(STORE_KINDS)(
  'beside a gateway on the %s store, nothing runs twice and no two calls overlap',
  async (store) => {
    let open = () => {};
    const gate = new Promise<void>((resolve) => {
      open = resolve;
    });
    const gated: Behaviour = (call) => gate.then(() => slow(5)(call));
    const gateway = await startGateway({ a: gated, b: gated }, { store, settle: false });
    const { config, url } = gateway.store as any;
    const cwd = scratchFolder();
    const settings = settingsFor(gateway.provider.baseUrl, ['a', 'b'], {
      store: url ? { redis: url, prefix: config.prefix } : { dir: config.dir },
    });
    writeFileSync(join(cwd, 'canarygate.yaml'), JSON.stringify(settings));
    await eventually(() => expect(gateway.provider.calls).toHaveLength(1));

    const commands = [launch(['canary'], { cwd }), launch(['probe'], { cwd })];
    await eventually(() => {
      for (const { output } of commands) expect(output.stderr).toContain('Waiting for another runner');
    });
    open();
    const [canary, probe] = await Promise.all(commands.map(({ exited }) => exited));
    expect([canary!.code, probe!.code]).toEqual([0, 0]);
    expect(jsonLines(canary!.stdout)).toMatchObject([{ trigger: 'first' }, { trigger: 'first' }]);
    expect(gateway.provider.calls).toHaveLength(2 * (FIXTURES + PROBE_CALLS));

    expect((await runCli(['canary'], { cwd })).code).toBe(0);
    expect((await gateway.state()).models).toMatchObject({ a: { runs: 2, weight: 3 }, b: { runs: 2, weight: 3 } });
    expect(gateway.provider.calls).toHaveLength(4 * (FIXTURES + PROBE_CALLS));
    expect(gateway.provider.peakConcurrency).toBe(1);
  },
);

test('a canary stopped during its probes finishes them, and its run is neither asked nor applied again', async () => {
  const { place, calls } = await stopAfter(FIXTURES + 2, ['canary'], 'SIGINT');
  expect(jsonLines((await runCli(['canary'], place)).stdout)).toMatchObject([{ passed: FIXTURES, weight: 2 }]);
  expect([calls('fixture'), calls('probe')]).toEqual([0, PROBE_CALLS - 2]);
});
