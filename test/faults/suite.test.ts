import { rmSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { check } from './check.ts';
import { gapsIn } from './coverage.ts';
import { BUILD } from './rig.ts';
import { runFaults, withoutReleaseCheck } from './run.ts';
import { PLAIN_SCENES } from './scenes.ts';

const SHORT = { seed: 1, load: { clients: 8, restMs: 80 }, enough: () => true };

test('three replicas keep every promise through each fault', { timeout: 400_000 }, async () => {
  const history = await runFaults({ ...SHORT, build: BUILD, scenes: PLAIN_SCENES });
  expect(check(history)).toEqual({});
  expect(gapsIn(history, Object.keys(PLAIN_SCENES), 1000)).toEqual([]);
});

test('with the release check switched off, the checker finds replies released after a halt', {
  timeout: 200_000,
}, async () => {
  const build = withoutReleaseCheck(BUILD);
  onTestFinished(() => rmSync(build, { recursive: true }));
  const history = await runFaults({ ...SHORT, build, scenes: { halt: PLAIN_SCENES['halt by hand']! } });
  expect(Object.keys(check(history))).toEqual(['no reply is released after a halt']);
});
