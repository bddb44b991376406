import { isIP } from 'node:net';

type Version = 4 | 6;

const binary = (part: number, width: number): string => part.toString(2).padStart(width, '0');

function bitsOf(address: string): string {
  if (!address.includes(':')) return address.replace(/(\d+)\.?/g, (_all, part) => binary(Number(part), 8));
  const [head = '', tail = ''] = address.split('::').map((half) =>
    half
      .split(':')
      .filter(Boolean)
      .map((group) => (group.includes('.') ? bitsOf(group) : binary(Number.parseInt(group, 16), 16)))
      .join(''),
  );
  return head + tail.padStart(128 - head.length, '0');
}

const MAX_LENGTH = 64;

/** The bits after the prefix of `address` or `address/prefix`; undefined if the text is neither. */
function hostBits(text: string, versions: Version[]): string | undefined {
  const [, address = '', prefix] = (text.length <= MAX_LENGTH && /^([^/%]+)(?:\/(\d{1,3}))?$/.exec(text)) || [];
  if (!versions.includes(isIP(address) as Version)) return undefined;
  const bits = bitsOf(address);
  const length = Number(prefix ?? bits.length);
  return length <= bits.length ? bits.slice(length) : undefined;
}

function family(name: string, versions: Version[]): Record<string, (text: string) => boolean> {
  return {
    [`${name}interface`]: (text) => hostBits(text, versions) !== undefined,
    [`${name}network`]: (text) => hostBits(text, versions)?.includes('1') === false,
  };
}

/** pydantic's names for the types of Python's `ipaddress`. */
export const IP_FORMATS = {
  ipvanyaddress: (text: string): boolean => text.length <= MAX_LENGTH && isIP(text) !== 0,
  ...family('ipv4', [4]),
  ...family('ipv6', [6]),
  ...family('ipvany', [4, 6]),
};
