import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { resolve } from 'node:path';
import { needProgram } from './programs.ts';

// Tests that start real processes get a build of their own, so a gateway running from dist/ is left alone.
export default function setup() {
  needProgram('redis-server', { apt: 'redis-server', brew: 'redis' });
  const build = resolve(`.test-build-${process.pid}`);
  execFileSync(process.execPath, ['scripts/build.mjs', build], { stdio: 'inherit' });
  process.env.CANARYGATE_TEST_BUILD = build;
  return () => rmSync(build, { recursive: true, force: true });
}
