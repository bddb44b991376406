import { resolve } from 'node:path';
import { parseArgs } from 'node:util';

export const USAGE = `npm run bench -- [turns | paths] [flags]

  (no word)      canarygate beside Portkey and a bare pass-through
  turns          an agent's turn in each API, beside Portkey
  paths          canarygate's other paths, each small and large

  --build DIR    the compiled canarygate to run (dist)
  --seconds N    the length of a round (3; 1 for paths)
  --rounds N     how many rounds (5; 3 for paths)
  --warmup N     seconds of load before the first round (20; 2 for paths)
  --sizes LIST   request bodies, up to 2MB; not for turns or paths (2KB,64KB,1MB)
  --only LIST    contenders, APIs or paths, by name
  --profile DIR  run canarygate with --cpu-prof, and keep the profiles there`;

export interface Options {
  suite: 'compare' | 'turns' | 'paths' | 'help';
  build: string;
  seconds: number;
  rounds: number;
  warmup: number;
  sizes: number[];
  only?: string[];
  profile?: string;
}

export const KB = 1024;
export const MB = 1024 * KB;

function positive(flag: string, text: string) {
  if (!(Number(text) > 0 && Number.isFinite(Number(text))))
    throw new Error(`--${flag} takes a number above 0, not "${text}".`);
  return Number(text);
}

function bytesOf(text: string) {
  const [, count, unit] = /^(\d+)([KM])B?$/i.exec(text) ?? [];
  const bytes = Number(count) * (unit?.toUpperCase() === 'M' ? MB : KB);
  if (!(bytes >= KB && bytes <= 2 * MB)) throw new Error(`--sizes takes sizes from 1KB to 2MB, not "${text}".`);
  return bytes;
}

export function readOptions(args: string[]): Options {
  const text = { type: 'string' } as const;
  const flags = { build: text, seconds: text, rounds: text, warmup: text, sizes: text, only: text, profile: text };
  const options = { ...flags, help: { type: 'boolean' } } as const;
  const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
  const suite = positionals.join(' ') || 'compare';
  if (suite !== 'compare' && suite !== 'turns' && suite !== 'paths')
    throw new Error(`Unknown word "${suite}".\n\n${USAGE}`);
  if (suite !== 'compare' && values.sizes)
    throw new Error(`"${suite}" has its own sizes, so --sizes does not go with it.`);
  const paths = suite === 'paths';
  return {
    suite: values.help ? 'help' : suite,
    build: resolve(values.build ?? 'dist'),
    seconds: positive('seconds', values.seconds ?? (paths ? '1' : '3')),
    rounds: Math.ceil(positive('rounds', values.rounds ?? (paths ? '3' : '5'))),
    warmup: positive('warmup', values.warmup ?? (paths ? '2' : '20')),
    // Smallest first, since a process keeps the memory that large bodies made it take.
    sizes: (values.sizes ?? '2KB,64KB,1MB')
      .split(',')
      .map(bytesOf)
      .sort((a, b) => a - b),
    only: values.only?.split(','),
    profile: values.profile && resolve(values.profile),
  };
}

/** The entries that `--only` names, or all of them. */
export function chosen<T>(all: Record<string, T>, only = Object.keys(all)): [string, T][] {
  const unknown = only.filter((name) => !Object.hasOwn(all, name));
  if (unknown.length > 0)
    throw new Error(`--only has no ${unknown.join(', ')}. It has ${Object.keys(all).join(', ')}.`);
  return Object.entries(all).filter(([name]) => only.includes(name));
}
