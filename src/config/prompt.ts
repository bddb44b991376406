import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Prompt } from '../contract/types.ts';
import type { ConfigPath } from './config-path.ts';
import { readText } from './files.ts';
import { checkParams } from './models.ts';
import { typedParams } from './params.ts';
import type { RouteSettings } from './route-schema.ts';

/** One word with a slash or an extension, or one line that ends as prompt files do. */
const FILE_NAME = /^(?:[^\s{]*(?:[/\\][^\s{/\\]*|\.\w{1,8})|[^\n{]*\.(?:md|txt|prompt))$/i;
const LONGEST_PATH = 1024;

/** A built-in's user message and each of its params stay unless given. Its system message goes with its user message. */
export function promptOf(
  given: RouteSettings['prompt'],
  builtIn: Prompt | undefined,
  folder: string,
  place: ConfigPath,
): Prompt | undefined {
  if (!given) return builtIn;
  const read = (key: 'system' | 'user'): string | undefined =>
    given[key] && textOrFile(given[key], folder, place.at(key));
  const system = read('system') ?? (given.user ? undefined : builtIn?.system);
  const user = read('user') ?? builtIn?.user;
  const own = given.params && typedParams(given.params);
  const params = own ? { ...builtIn?.params, ...own } : builtIn?.params;
  checkParams(own ?? {}, place.at('params'));
  if (user === undefined)
    return place.at('user').addIssue('missing; expected text or a file, with {{diff}} or {{input}} in it');
  const paramsByApi = builtIn?.paramsByApi;
  return {
    ...(system !== undefined && { system }),
    user,
    ...(params && { params }),
    ...(paramsByApi && { paramsByApi }),
  };
}

function textOrFile(value: string, folder: string, place: ConfigPath): string | undefined {
  const file = resolve(folder, value);
  if (value.length > LONGEST_PATH || !(FILE_NAME.test(value) || existsSync(file))) return value;
  // Editors differ on the newline that ends a file, and proof must not depend on it.
  const text = readText(file, place)?.trim();
  return text === '' ? place.addIssue(`${file} is empty`) : text;
}
