import { isObject } from '../json/object.ts';
import { isApiName } from '../protocol/params.ts';
import { foldKey, OWN_FIELDS, REROUTING_FIELDS } from '../protocol/request-fields.ts';
import { checkToken } from './access.ts';
import type { ConfigPath } from './config-path.ts';
import { checkLongName, checkName } from './names.ts';
import { typedParams } from './params.ts';
import type { Settings } from './schema.ts';
import { suggest } from './suggest.ts';
import type { Model, Provider } from './types.ts';
import { httpUrl, withoutTrailingSlash } from './url.ts';

/** Headers that frame a call, which the gateway and its HTTP client write. */
const OWN_HEADERS = [
  'connection',
  'content-encoding',
  'content-length',
  'content-type',
  'expect',
  'keep-alive',
  'transfer-encoding',
  'upgrade',
];

/** A model whose provider is unknown maps to undefined, so that the routes naming it report no second mistake. */
export function modelsOf(settings: Settings, root: ConfigPath): Map<string, Model | undefined> {
  const providers = new Map(
    Object.entries(settings.providers).map(([name, given]) => [
      name,
      providerOf(name, given, root.at('providers', name)),
    ]),
  );
  return new Map(
    Object.entries(settings.models).map(([name, given]) => {
      const place = root.at('models', name);
      checkLongName(name, place);
      const params = typedParams(given.params);
      checkModelParams(params, place.at('params'));
      const provider = lookUp(providers, given.provider, 'provider', place.at('provider'));
      const { id = name, price, maxPromptChars, skipFixtures, templateOpensThink } = given;
      return [
        name,
        provider && { name, provider, id, params, price, maxPromptChars, skipFixtures, templateOpensThink },
      ];
    }),
  );
}

export function lookUp<Value>(
  known: Map<string, Value>,
  name: string,
  kind: string,
  place: ConfigPath,
): Value | undefined {
  if (known.has(name)) return known.get(name);
  return place.addIssue(`${place.show(name)} is not under ${kind}s; ${suggest(name, [...known.keys()])}`);
}

function checkModelParams(params: Record<string, unknown>, place: ConfigPath): void {
  for (const [key, value] of Object.entries(params)) {
    if (isApiName(key) && isObject(value)) checkParams(value, place.at(key));
    else if (isApiName(key) && key !== 'messages')
      place.at(key).addIssue(`expected the fields to set in the ${key} API`);
    else checkParams({ [key]: value }, place);
  }
}

export function checkParams(params: Record<string, unknown>, place: ConfigPath): void {
  for (const [field, value] of Object.entries(params)) {
    const here = place.at(field);
    if (OWN_FIELDS.includes(foldKey(field))) here.addIssue(`params cannot set or drop any of ${OWN_FIELDS.join(', ')}`);
    if (REROUTING_FIELDS.includes(foldKey(field)) && value !== null)
      here.addIssue('this field would send requests to an unproven model');
    if (Number.isInteger(value) && !Number.isSafeInteger(value))
      here.addIssue('this number is too large to keep exactly');
  }
}

function providerOf(name: string, given: Settings['providers'][string], place: ConfigPath): Provider {
  checkName(name, place);
  const url = httpUrl(given.baseUrl, place.at('baseUrl'));
  const baseUrl = url ? withoutTrailingSlash(url) : '';
  const [apiPath] = /\/chat\/completions$|(?<=\/v1)\/(?:responses|messages)$/i.exec(baseUrl) ?? [];
  if (apiPath) place.at('baseUrl').addIssue(`remove ${apiPath.toLowerCase()} from the end; the gateway adds it`);
  const apiKey = given.apiKey || undefined;
  if (apiKey) checkToken(apiKey, place.at('apiKey'));
  const headers = headersOf(given.headers, place.at('headers'));
  if (apiKey && headers.authorization) place.at('apiKey').addIssue('headers has Authorization too; give only one');
  const query = { ...Object.fromEntries(url?.searchParams ?? []), ...given.query };
  return { name, baseUrl, apiKey, headers, query, rpm: given.rpm, apis: given.apis };
}

function headersOf(given: Record<string, string>, place: ConfigPath): Record<string, string> {
  const headers = new Map<string, string>();
  for (const [written, value] of Object.entries(given)) {
    const name = written.toLowerCase();
    const here = place.at(written);
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name)) here.addIssue('expected a header name, with no spaces or colons', '…');
    else if (OWN_HEADERS.includes(name)) here.addIssue('the gateway sets this header itself');
    else if (headers.has(name)) here.addIssue('this header is given twice, in different letter case');
    else if (!/^[\t -~]*$/.test(value)) here.addIssue('expected one line of printable ASCII characters');
    headers.set(name, value);
  }
  return Object.fromEntries(headers);
}
