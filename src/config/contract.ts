import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { ContractError, compileContract } from '../contract/compile.ts';
import { checkNotice, templateNotice } from '../contract/notice.ts';
import type { Contract, Notice, Preset } from '../contract/types.ts';
import { isObject } from '../json/object.ts';
import type { ConfigPath } from './config-path.ts';
import { readData } from './files.ts';
import type { RouteSettings } from './route-schema.ts';
import { schemaFromModule } from './schema-module.ts';

export async function ownContract(
  given: Exclude<RouteSettings['contract'], string>,
  folder: string,
  place: ConfigPath,
): Promise<Contract | undefined> {
  const schema =
    typeof given.schema === 'string'
      ? await schemaFrom(resolve(folder, given.schema), place.at('schema'))
      : given.schema;
  if (schema === undefined) return undefined;
  if (!isObject(schema)) return place.at('schema').addIssue('expected the file to hold a JSON Schema, which is a map');
  try {
    return compileContract({ ...given, schema });
  } catch (error) {
    if (!(error instanceof ContractError)) throw error;
    return place.at(...error.path).addIssue(error.message);
  }
}

async function schemaFrom(file: string, place: ConfigPath): Promise<unknown> {
  return /\.[cm]?[jt]s$/i.test(file) && existsSync(file) ? schemaFromModule(file, place) : readData(file, place)?.value;
}

export function noticeOf(
  given: RouteSettings['notice'],
  contract: Contract,
  builtIn: Preset | undefined,
  place: ConfigPath,
): Notice | undefined {
  const wanted = given ?? builtIn?.noticeByDefault ?? false;
  if (wanted === false) return undefined;
  const notice = wanted === true ? builtIn?.notice : templateNotice(contract, wanted);
  if (!notice) return place.addIssue('only a built-in contract has a notice of its own; expected a template');
  const problem = checkNotice(contract, notice);
  return problem === undefined ? notice : place.addIssue(problem);
}
