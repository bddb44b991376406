import type { Source } from '../config/find.ts';

export interface Options {
  config?: string;
  json?: boolean;
}

/** For a command that talks to a running gateway. */
export interface RemoteOptions extends Options {
  url?: string;
  as?: string;
}

export const sourceOf = ({ config }: Options): Source => ({ file: config, env: process.env, cwd: process.cwd() });

const forShell = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

/** A command to suggest. It carries the flags that found this gateway, so it works as printed. */
export function commandLine({ config, url, as }: RemoteOptions, ...words: string[]): string {
  const flags = Object.entries({ config, url, as }).flatMap(([name, value]) => (value ? [`--${name}`, value] : []));
  return ['canarygate', ...words, ...flags].map(forShell).join(' ');
}
