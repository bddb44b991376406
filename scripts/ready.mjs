// Brings a checkout up to date before an npm script runs: installs and builds only what is stale.
import { execSync } from 'node:child_process';
import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const run = (command) => {
  console.error(`canarygate: ${command}`);
  execSync(command, { stdio: ['ignore', 2, 2] });
};

// As `prepare`, this may be running inside an install, which must not be started over.
const installed = existsSync('node_modules/esbuild');
const current =
  process.env.npm_lifecycle_event === 'prepare' ||
  changedAt('node_modules/.package-lock.json') >= changedAt('package-lock.json');
if (!installed || !current) run('npm ci --include=dev --ignore-scripts --no-global --no-dry-run');

const builtAt = changedAt('dist/cli/main.js');
if (readdirSync('src', { recursive: true }).some((file) => changedAt(join('src', file)) > builtAt))
  run('node scripts/build.mjs');
