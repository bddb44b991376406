import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { ContractError, compileContract, requestContract } from '../contract/compile.ts';
import { checkNotice, templateNotice } from '../contract/notice.ts';
import { preset } from '../contract/presets/index.ts';
import type { ContractSpec } from '../contract/spec.ts';
import type { ApiName, Contract, Fixture, Notice, Preset, Prompt } from '../contract/types.ts';
import { isObject } from '../json/object.ts';
import { declaredBy } from '../protocol/declared.ts';
import { fixtureRequest } from '../protocol/fixture.ts';
import { PROTOCOLS, protocolNamed } from '../protocol/index.ts';
import { parseBody } from '../protocol/request.ts';
import type { Body, Protocol } from '../protocol/types.ts';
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

async function ownContract(given: OwnContract, folder: string, place: ConfigPath): Promise<Contract | undefined> {
  const found = await schemaOf(given.schema, folder, place.at('schema'));
  if (!found) return undefined;
  try {
    return compileContract({ ...given, schema: found.schema });
  } catch (error) {
    if (!(error instanceof ContractError)) throw error;
    const [key, ...inSchema] = error.path;
    return (key === 'schema' ? found.place.at(...inSchema) : place.at(...error.path)).addIssue(error.message);
  }
}

/** The schema, and where its mistakes are reported: a data file's go by that file's own lines. */
async function schemaOf(
  given: OwnContract['schema'],
  folder: string,
  place: ConfigPath,
): Promise<{ schema: ContractSpec['schema']; place: ConfigPath } | undefined> {
  if (typeof given !== 'string') return { schema: given, place };
  if (isRequest(given)) return { schema: 'request', place };
  const file = resolve(folder, given);
  const isModule = /\.[cm]?[jt]s$/i.test(file) && existsSync(file);
  const read = isModule ? { value: await schemaFromModule(file, place), place } : readData(file, place);
  if (read?.value === undefined) return undefined;
  if (isObject(read.value)) return { schema: read.value, place: read.place };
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

function askProblem(contract: Contract, protocol: Protocol, body: Body): string | undefined {
  const parsed = parseBody(protocol, body);
  if (parsed.kind === 'invalid') return `its request is not valid in the ${protocol.name} API: ${parsed.message}`;
  const binding = contract.bind(declaredBy(parsed.request));
  if (binding.kind === 'unusable') return binding.message;
  if (binding.kind === 'enforced') return undefined;
  const wanted = contract.tool === undefined ? 'an output schema or a forced tool' : `the tool "${contract.tool}"`;
  return `the contract's schema comes from the request, so the fixture's request or prompt.params needs ${wanted}`;
}

/** The problem with a fixture that could not be asked, or whose reply would pass unchecked. */
export function requestProblem(
  { contract, prompt, api }: { contract: Contract; prompt: Prompt | undefined; api: ApiName | undefined },
  fixture: Fixture,
): string | undefined {
  if (!fixture.request && !(prompt && contract.bind(undefined).kind === 'unchecked')) return undefined;
  const named = fixture.request ? (fixture.api ?? 'chat') : api;
  // With no `api`, the canary speaks one that the provider has.
  const protocols = named ? [protocolNamed(named)] : PROTOCOLS;
  const problems = protocols.map((protocol) =>
    askProblem(contract, protocol, fixtureRequest(protocol, prompt, fixture)),
  );
  return problems.includes(undefined) ? undefined : problems[0];
}
