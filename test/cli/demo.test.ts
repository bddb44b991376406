import { once } from 'node:events';
import { readdirSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { openStage } from '../../src/demo/tour-stage.ts';
import { silentLog } from '../../src/telemetry/log.ts';
import { eventually, scratchFolder } from '../support/gateway.ts';
import { launch, runCli } from '../support/process.ts';
import { sh, withoutServer } from './shell.ts';

async function takenPort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  return (server.address() as AddressInfo).port;
}

test("the demo tells its story, ignores the user's set-up, prints commands that work, and cleans up", async () => {
  const { provider, place } = await withoutServer({ real: () => 'unused' });
  writeFileSync(join(place.cwd, 'canarygate.yaml'), 'not: [valid');
  const TMPDIR = scratchFolder();
  const env = { ...place.env, TMPDIR, PORT: '0', REDIS_URL: 'not a URL', HOST: 'not a host', GATEWAY_API_KEY: 'key' };
  const demo = launch(['demo'], { cwd: place.cwd, env });
  await eventually(
    () => expect(demo.output.stdout).toMatch(/\nThe demo is up at http:\/\/127\.0\.0\.1:.*\n$/),
    100_000,
  );
  const story = demo.output.stdout;

  expect(story).toContain('SIMULATED');
  const split = [...story.matchAll(/ (\d) +\d+% +(\d+) of 600/g)].map(([, weight, got]) => [
    Number(weight),
    Number(got),
  ]);
  expect(split.map(([weight]) => weight)).toEqual([3, 2, 1]);
  for (const [weight, got] of split) expect(Math.abs(got! - weight! * 100)).toBeLessThan(65);
  expect(story).toMatch(
    /"severity":"warning".*400 held_for_review.*it is halted.*recall list has the [1-9].*gets 409.*gets 200: it is active/s,
  );

  expect(story).toMatch(/would have held 7 of 140 requests.*Yes: sim-medium is as good.*No: sim-small is worse/s);

  const printed = (start: RegExp) => story.split('\n').filter((line) => start.test(line));
  expect((await sh(printed(/canarygate state/)[0]!, place)).stdout).toContain('so it may be promoted');
  const answers = [];
  for (const line of printed(/^ +curl /)) answers.push(JSON.parse((await sh(line, place)).stdout));
  const [review, state, queue, promoted] = answers;
  expect(JSON.parse(review.choices[0].message.content).severity).toBe('high');
  expect(state.models['sim-small'].status).toBe('halted');
  expect(new Set(queue.items.map((item: any) => item.reason))).toEqual(new Set(['violation', 'refusal', 'rejected']));
  expect(promoted.status).toBe('active');

  expect(provider.calls).toEqual([]);
  expect(readdirSync(TMPDIR)).toHaveLength(1);
  expect(await demo.kill('SIGINT')).toMatchObject({ code: 0, stderr: '' });
  expect(readdirSync(TMPDIR)).toEqual([]);
  expect(readdirSync(place.cwd)).toEqual(['canarygate.yaml']);
}, 150_000);

test('a demo stopped in mid-tour removes its store', async () => {
  const TMPDIR = scratchFolder();
  const demo = launch(['demo'], { cwd: scratchFolder(), env: { TMPDIR, PORT: '0' } });
  await eventually(() => expect(demo.output.stdout).toContain('1. '));
  expect(await demo.kill('SIGTERM')).toMatchObject({ code: 0, stderr: '' });
  expect(readdirSync(TMPDIR)).toEqual([]);
});

test('a taken usual port gives way to a free one, and a taken PORT is an error', async () => {
  const port = await takenPort();
  const stage = await openStage({ PORT: undefined, ADMIN_TOKEN: 'token' }, port, {
    log: silentLog,
    now: Date.now,
    random: Math.random,
  });
  onTestFinished(() => stage.close());
  expect(new URL(stage.url).port).not.toBe(`${port}`);

  const TMPDIR = scratchFolder();
  const refused = await runCli(['demo'], { cwd: TMPDIR, env: { TMPDIR, PORT: `${port}` } });
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining(`port ${port}`) });
  expect(readdirSync(TMPDIR)).toEqual([]);
});
