import { isObject } from '../json/object.ts';
import type { ConfigPath } from './config-path.ts';

export type Environment = Record<string, string | undefined>;

const MOST_DEPTH = 100;
const REFERENCE = /\$\$\{|\$\{(?:([A-Za-z_]\w{0,199})(?::-([^{}]*))?\})?/g;

/** Empty counts as unset. Outer whitespace is dropped: a CRLF .env file and a mounted secret both leave some. */
export function variable(env: Environment, name: string): string | undefined {
  return (Object.hasOwn(env, name) && env[name]?.trim()) || undefined;
}

/** Text that `fillVariables` gives back as it is. */
export function literal(text: string): string {
  return text.split('${').join('$${');
}

/** A copy with the variables in its values filled in. It runs after parsing, so no variable can change the structure. */
export function fillVariables(value: unknown, env: Environment, place: ConfigPath): unknown {
  if (place.path.length > MOST_DEPTH) {
    place.addIssue(`nested more than ${MOST_DEPTH} deep`);
    throw place.error();
  }
  if (typeof value === 'string') return fillText(value, env, place);
  if (Array.isArray(value)) return value.map((item, index) => fillVariables(item, env, place.at(index)));
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, fillVariables(item, env, place.at(key))]));
}

function fillText(text: string, env: Environment, place: ConfigPath): string {
  const names: string[] = [];
  const unset: string[] = [];
  const filled = text.replace(REFERENCE, (whole, name: string | undefined, fallback: string | undefined) => {
    if (whole === '$${') return '${';
    if (name === undefined) {
      place.addIssue(`expected \${NAME} or \${NAME:-default}; write $\${ for a plain \${`);
      return whole;
    }
    names.push(name);
    const found = variable(env, name) ?? fallback;
    if (found === undefined) unset.push(name);
    return found ?? whole;
  });
  if (unset.length > 0) place.addIssue(`the environment variable ${unset.join(' and ')} is not set, or is empty`);
  if (names.length > 0) place.wasWritten(names.join(' and '));
  return filled;
}
