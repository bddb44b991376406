// Installs pinned copies of outside clients, each in a folder of its own. Each function gives the folder of its programs.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { cached, cacheFolder } from '../support/cache.ts';
import { findProgram } from '../support/programs.ts';

const folderFor = (packages: string[]) =>
  join(cacheFolder('canarygate-clients'), packages.join('+').replace(/[^\w.+-]/g, '_'));

function run(program: string, ...args: string[]) {
  execFileSync(program, args, { stdio: ['ignore', 2, 2] });
}

/** Such as `nodejs=22`. */
export function fromCondaForge(...packages: string[]) {
  const folder = folderFor(packages);
  cached(folder, () => {
    if (!findProgram('micromamba'))
      throw new Error(`These tests install ${packages} with micromamba, which is not on PATH. See its own docs.`);
    run('micromamba', 'create', '-qy', '-p', folder, '--override-channels', '-c', 'conda-forge', ...packages);
  });
  return join(folder, 'bin');
}

/** Such as `@openai/codex@0.177.4`. Their install scripts are not run. */
export function fromNpm(...packages: string[]) {
  const folder = folderFor(packages);
  cached(folder, () => run('npm', 'install', '--prefix', folder, '--ignore-scripts', '--no-audit', ...packages));
  return join(folder, 'node_modules/.bin');
}

/** Such as `pr-agent==0.49.0`, in a virtual environment. */
export function fromPypi(...packages: string[]) {
  const folder = folderFor(packages);
  cached(folder, () => {
    run(join(fromCondaForge('python=3.12'), 'python'), '-m', 'venv', folder);
    run(join(folder, 'bin/pip'), 'install', '-q', '--no-compile', ...packages);
  });
  return join(folder, 'bin');
}
