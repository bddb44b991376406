import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parseSpan, scanJson } from '../../src/json/scan.ts';

const seeded = { seed: 20270102, numRuns: 1000 };
const scan = (text: string | Buffer, maxDepth = 1000): any =>
  scanJson(Buffer.from(text), { maxDepth, findDuplicates: true });

function parses(bytes: Buffer) {
  try {
    JSON.parse(bytes.toString());
    return true;
  } catch {
    return false;
  }
}

const value = fc.jsonValue({ stringUnit: 'binary', maxDepth: 4 });
const indent = fc.constantFrom('', ' ', '\t', '\r\n');
const written = fc.tuple(value, indent).map(([each, space]) => space + JSON.stringify(each, null, space) + space);
const pieces = [
  ...'{}[]",:\\/-+.0123eEuabn \t\n\r\f\v\0\x1f\x7f\xa0\ufeff\u2028é',
  'true',
  'null',
  'fals',
  '\\u00',
  'NaN',
];

describe('scanJson', () => {
  it('accepts every JSON text, and spans its root', () => {
    fc.assert(
      fc.property(written, (text) => {
        const result = scan(text);
        expect(result).toMatchObject({ kind: 'valid', duplicate: undefined });
        expect(Buffer.from(text).toString('utf8', result.root.start, result.root.end)).toBe(text.trim());
      }),
      seeded,
    );
  });

  it('agrees with JSON.parse when bytes are cut out or put in', () => {
    const insert = fc.oneof(
      fc.constantFrom(...pieces).map((each) => Buffer.from(each)),
      fc.uint8Array({ maxLength: 2 }),
    );
    const edits = fc.array(fc.tuple(fc.nat(), fc.nat(2), insert), { minLength: 1, maxLength: 3 });
    const seen = new Set();
    fc.assert(
      fc.property(written, edits, (text, changes) => {
        let bytes = Buffer.from(text);
        for (const [place, cut, added] of changes) {
          const at = place % (bytes.length + 1);
          bytes = Buffer.concat([bytes.subarray(0, at), added, bytes.subarray(at + cut)]);
        }
        seen.add(parses(bytes));
        return (scan(bytes).kind === 'valid') === parses(bytes);
      }),
      { ...seeded, numRuns: 5000 },
    );
    expect(seen.size).toBe(2);
  });

  it('agrees with JSON.parse on any run of JSON-like pieces', () => {
    const text = fc.array(fc.constantFrom(...pieces), { maxLength: 6 }).map((each) => Buffer.from(each.join('')));
    fc.assert(
      fc.property(text, (bytes) => (scan(bytes).kind === 'valid') === parses(bytes)),
      { ...seeded, numRuns: 10_000 },
    );
  });

  it("gives the key, the span and the first element of each of the root's members", () => {
    const object = fc.dictionary(fc.string({ unit: 'binary' }), fc.oneof(value, fc.array(value, { maxLength: 3 })), {
      maxKeys: 4,
    });
    fc.assert(
      fc.property(object, indent, (each, space) => {
        const bytes = Buffer.from(JSON.stringify(each, null, space));
        const found = scan(bytes).members.map((member) => ({
          key: member.key,
          value: parseSpan(bytes, member),
          first: member.first && parseSpan(bytes, member.first),
          whole: JSON.parse(`{${bytes.toString('utf8', member.from, member.end)}}`),
        }));
        const expected = Object.entries(JSON.parse(bytes.toString())).map(([key, inner]) => ({
          key,
          value: inner,
          first: Array.isArray(inner) ? inner[0] : undefined,
          whole: { [key]: inner },
        }));
        expect(found).toEqual(expected);
      }),
      { ...seeded, numRuns: 300 },
    );
  });

  it('lists no members when the root is not an object', () => {
    expect(scan('[{"a":1}]').members).toEqual([]);
  });

  it('finds a key given twice at any depth, however it is escaped', () => {
    const escaped = (key: string) =>
      key.replace(/[\s\S]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
    fc.assert(
      fc.property(fc.string({ unit: 'binary' }), fc.nat(3), (key, depth) => {
        const object = `{${JSON.stringify(key)}:1,"${escaped(key)}":2}`;
        return scan('{"outer":['.repeat(depth) + object + ']}'.repeat(depth)).duplicate === key;
      }),
      seeded,
    );
  });

  it('sees no duplicate in the same key of two objects, or in a string', () => {
    expect(scan('{"a":{"a":1},"b":[{"a":1},{"a":"\\"a\\":1"}]}')).toMatchObject({
      kind: 'valid',
      duplicate: undefined,
    });
  });

  it('accepts nesting up to the limit, and refuses more without reading on', () => {
    expect(scan('[{"a":[]}]', 3).kind).toBe('valid');
    expect(scan('[{"a":[[]]}]', 3).kind).toBe('too_deep');
    expect(scan('['.repeat(1_000_000), 64).kind).toBe('too_deep');
  });

  it.each(['x', '\\n', 'é\\u00e9'])('reads a string of millions of %s, and sees that it is unclosed', (unit) => {
    const open = `"${unit.repeat(2_000_000)}`;
    expect(scan(`${open}"`).kind).toBe('valid');
    expect(scan(open).kind).toBe('invalid');
  });

  it('agrees with JSON.parse on any byte beside each kind of byte in a string, after each part of an escape, at either alignment', () => {
    const kinds = [...'"\\un0gé\n '].map((character) => character.charCodeAt(0));
    const pairs = kinds.flatMap((kind) =>
      Array.from({ length: 256 }, (_, byte) => [
        [kind, byte],
        [byte, kind],
      ]).flat(),
    );
    const disagreements = ['', '\\', '\\u', '\\u0', '\\u00', '\\u000']
      .flatMap((begun) => [`"${begun}`, `"x${begun}`])
      .flatMap((start) =>
        pairs.map((pair) => Buffer.from([...Buffer.from(start), ...pair, ...Buffer.from('00000000"')])),
      )
      .filter((bytes) => (scan(bytes).kind === 'valid') !== parses(bytes));
    expect(disagreements.map(String)).toEqual([]);
  });

  it.each(['"\\u"', '"\\u00"', '"12345678\\u000"', '["\\u12",       "x"]'])(
    'does not close %s at the quote in its escape',
    (text) => {
      expect(scan(text).kind).toBe('invalid');
    },
  );

  it('reads a number of millions of digits', () => {
    expect(scan(`1${'0'.repeat(4_000_000)}`).kind).toBe('valid');
  });

  it('says at which byte the text goes wrong', () => {
    expect(scan('{"é":1,}')).toEqual({ kind: 'invalid', at: 8 });
  });
});
