import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { ContractError, compileContract, requestContract } from '../contract/compile.ts';
import { checkNotice, templateNotice } from '../contract/notice.ts';
import { preset } from '../contract/presets/index.ts';
import type { ContractSpec } from '../contract/spec.ts';
import type { Contract, Notice, Preset } from '../contract/types.ts';
import { isObject } from '../json/object.ts';
import type { ConfigPath } from './config-path.ts';
import { readData } from './files.ts';
import type { RouteSettings } from './route-schema.ts';
import { schemaFromModule } from './schema-module.ts';

type OwnContract = Exclude<RouteSettings['contract'], string>;

const isRequest = (word: unknown): boolean => typeof word === 'string' && word.toLowerCase() === 'request';

/** A contract that comes from each request needs no fixtures, so it has none unless the route has a prompt to ask them with. */
export function needsNoFixtures({ contract, prompt }: RouteSettings): boolean {
  return !prompt && isRequest(typeof contract === 'string' ? contract : contract.schema);
}

export async function contractOf(
  given: RouteSettings['contract'],
  folder: string,
  place: ConfigPath,
): Promise<Contract | undefined> {
  if (typeof given !== 'string') return ownContract(given, folder, place);
  return given === 'request' ? requestContract() : preset(given)?.contract;
}

export async function ownContract(
  given: OwnContract,
  folder: string,
  place: ConfigPath,
): Promise<Contract | undefined> {
  const schema = await schemaOf(given.schema, folder, place.at('schema'));
  if (schema === undefined) return undefined;
  try {
    return compileContract({ ...given, schema });
  } catch (error) {
    if (!(error instanceof ContractError)) throw error;
    return place.at(...error.path).addIssue(error.message);
  }
}

async function schemaOf(
  given: OwnContract['schema'],
  folder: string,
  place: ConfigPath,
): Promise<ContractSpec['schema'] | undefined> {
  if (typeof given !== 'string') return given;
  if (isRequest(given)) return 'request';
  const file = resolve(folder, given);
  const isModule = /\.[cm]?[jt]s$/i.test(file) && existsSync(file);
  const schema = isModule ? await schemaFromModule(file, place) : readData(file, place)?.value;
  if (schema === undefined || isObject(schema)) return schema;
  return place.addIssue('expected the file to hold a JSON Schema, which is a map');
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
