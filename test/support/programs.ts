import { execSync, spawnSync } from 'node:child_process';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** For a test or hook that may have to install its program first. */
export const INSTALLING_MS = 600_000;

/** Where a program is on PATH, if it is. */
export function findProgram(name: string): string | undefined {
  return spawnSync('sh', ['-c', `command -v ${name}`], { encoding: 'utf8' }).stdout.trim() || undefined;
}

/** The path of a program that the tests need, installing the system's package when it is missing. */
export function needProgram(name: string, packages: { apt: string; brew: string }): string {
  const present = findProgram(name);
  if (present) return present;
  const sudo = process.getuid?.() === 0 ? '' : 'sudo ';
  const apt = `${sudo}env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300`;
  // Test files run side by side, and `apt-get update` fails if another is under way.
  const alone = `flock '${join(tmpdir(), 'canarygate-apt.lock')}'`;
  const installers = {
    'apt-get': `${alone} sh -c '${apt} update && ${apt} install -y --no-install-recommends ${packages.apt}'`,
    brew: `brew install ${packages.brew}`,
  };
  const command = Object.entries(installers).find(([installer]) => findProgram(installer))?.[1];
  if (command) {
    console.error(`The tests need ${name}, which is not on PATH. Installing it: ${command}`);
    execSync(command, { stdio: ['inherit', 2, 2] });
  }
  const installed = findProgram(name);
  if (!installed) throw new Error(`The tests need ${name} on PATH. Install it and run them again.`);
  return installed;
}
