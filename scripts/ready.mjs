// Brings a checkout up to date before an npm script runs: installs and builds only what is stale.
import { execSync } from 'node:child_process';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const run = (command) => {
  console.error(`canarygate: ${command}`);
  execSync(command, { stdio: ['ignore', 2, 2] });
};

if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) run('npm ci --include=dev');

const builtAt = changedAt('dist/cli/main.js');
if (readdirSync('src', { recursive: true }).some((file) => changedAt(join('src', file)) > builtAt))
  run('npm run build');
