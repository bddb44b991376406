import type { Source } from '../config/find.ts';

export interface Options {
  config?: string;
  json?: boolean;
}

/** For a command that talks to a running gateway. */
export interface RemoteOptions extends Options {
  url?: string;
  as?: string;
  /** Work on the configured store, with no gateway. */
  local?: boolean;
}

export const sourceOf = ({ config }: Options): Source => ({ file: config, env: process.env, cwd: process.cwd() });

const forShell = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

/** A command to suggest. It carries the flags that found this gateway, so it works as printed. */
export function commandLine({ config, url, as, local }: RemoteOptions, ...words: string[]): string {
  const flags = Object.entries({ config, url, as }).flatMap(([name, value]) => (value ? [`--${name}`, value] : []));
  return ['canarygate', ...words, ...flags, ...(local ? ['--local'] : [])].map(forShell).join(' ');
}

/** The command that runs the canary on `model`, in the same place as this one. */
export function canaryLine(options: RemoteOptions, model: string): string {
  return options.local
    ? commandLine({ config: options.config }, 'canary', '--model', model)
    : commandLine(options, 'canary', '--remote', '--model', model);
}
