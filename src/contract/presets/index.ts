import type { Preset } from '../types.ts';
import { review } from './review.ts';

const BUILDERS = new Map<string, (name: string) => Preset>([['review', review]]);

export const PRESET_NAMES: readonly string[] = [...BUILDERS.keys()];

const built = new Map<string, Preset | undefined>();

/** A preset is compiled when it is first asked for. */
export function preset(name: string): Preset | undefined {
  const build = BUILDERS.get(name);
  if (build && !built.has(name)) built.set(name, build(name));
  return built.get(name);
}
