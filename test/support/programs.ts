import { execSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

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

/** For a program whose Debian package would start a server if it were installed. The first of `apt` that exists is only unpacked. */
export function needUnpacked(path: string, packages: { apt: string[]; brew: string }): string {
  const name = path.split('/').at(-1)!;
  if (findProgram(name) || !findProgram('apt-get')) return needProgram(name, { ...packages, apt: packages.apt[0]! });
  const cwd = resolve('node_modules/.cache', name);
  const program = resolve(cwd, path);
  if (!existsSync(program)) {
    console.error(`The tests need ${name}. Unpacking Debian's package in ${cwd}.`);
    mkdirSync(resolve(cwd, 'lists/partial'), { recursive: true });
    const apt = `apt-get -qq -o Dir::State::Lists='${cwd}/lists' -o Dir::Cache='${cwd}'`;
    const download = packages.apt.map((each) => `${apt} download ${each}`).join(' 2>/dev/null || ');
    execSync(`${apt} update && (${download}) && dpkg -x *.deb . && rm -r *.deb lists`, {
      cwd,
      stdio: ['ignore', 2, 2],
    });
  }
  return program;
}
