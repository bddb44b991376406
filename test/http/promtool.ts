import { execSync } from 'node:child_process';
import { existsSync, mkdirSync } from 'node:fs';
import { resolve } from 'node:path';
import { findProgram, needProgram } from '../support/programs.ts';

/** Debian's promtool comes with the Prometheus server, which installing would start, so the package is only unpacked. */
export function needPromtool(): string {
  if (findProgram('promtool') || !findProgram('apt-get'))
    return needProgram('promtool', { apt: 'prometheus', brew: 'prometheus' });
  const cwd = resolve('node_modules/.cache/promtool');
  const promtool = resolve(cwd, 'usr/bin/promtool');
  if (!existsSync(promtool)) {
    console.error(`The tests need promtool. Unpacking Debian's prometheus package in ${cwd}.`);
    mkdirSync(resolve(cwd, 'lists/partial'), { recursive: true });
    const apt = `apt-get -qq -o Dir::State::Lists='${cwd}/lists' -o Dir::Cache='${cwd}'`;
    const download = `${apt} update && (${apt} download promtool 2>/dev/null || ${apt} download prometheus)`;
    execSync(`${download} && dpkg -x prom*.deb . && rm -r prom*.deb lists`, { cwd, stdio: ['ignore', 2, 2] });
  }
  return promtool;
}
