import { scanJson } from '../../json/scan.ts';

// A tool's input comes as an object inside the reply's own JSON. Parsing it and writing it again would hide a repeated
// key from the contract and round a long integer, so it is cut out of the text instead.

const ANY_DEPTH = { maxDepth: Number.POSITIVE_INFINITY };

/** The member of a valid JSON object that `JSON.parse` would keep. */
function memberOf(object: Buffer, key: string): Buffer {
  const scan = scanJson(object, ANY_DEPTH);
  const member = scan.kind === 'valid' ? scan.members.findLast((each) => each.key === key) : undefined;
  return object.subarray(member?.start ?? 0, member?.end ?? 0);
}

/** The elements of a valid JSON array. A scan that starts at one stops at the comma or bracket after it. */
function elementsOf(array: Buffer): Buffer[] {
  const elements: Buffer[] = [];
  for (let rest = array.subarray(1); rest.length > 0; ) {
    const scan = scanJson(rest, ANY_DEPTH);
    const end = scan.kind === 'invalid' ? scan.at : rest.length;
    elements.push(rest.subarray(0, end));
    rest = rest.subarray(end + 1);
  }
  return elements;
}

/** Gives the `input` of the block at an index, as it is written. `path` leads from the root to a block or a list of them. */
export function writtenInputs(source: string, path: string[]): (index: number) => string {
  let blocks: Buffer[] | undefined;
  return (index) => {
    if (!blocks) {
      const found = path.reduce(memberOf, Buffer.from(source));
      blocks = found[0] === 0x5b ? elementsOf(found) : [found];
    }
    return memberOf(blocks[index] as Buffer, 'input').toString();
  };
}
