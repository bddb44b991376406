import type { ConfigPath } from './config-path.ts';

function check(name: string, place: ConfigPath, pattern: RegExp, rule: string): void {
  // Names become keys of JSON objects, here and in every client that reads /state.
  if (name in Object.prototype) place.addIssue(`the name "${name}" is reserved; choose another`);
  else if (!pattern.test(name))
    place.addIssue(`expected a name of ${rule}`, place.path[0] === 'auth' ? '…' : undefined);
}

/** For routes, providers, clients and admins, whose names go in URLs, labels and the audit log. */
export function checkName(name: string, place: ConfigPath): void {
  check(name, place, /^\w[\w.-]{0,63}$/, 'up to 64 letters, digits, "_", "-" and ".", not starting with "-" or "."');
}

/** For models and fixtures, whose names go in headers and store ids. A URL cannot hold a segment that is all dots. */
export function checkLongName(name: string, place: ConfigPath): void {
  check(name, place, /^(?!\.+$)[!-~]{1,200}$/, 'up to 200 printable ASCII characters, with no spaces');
}
