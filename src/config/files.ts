import { readFileSync, statSync } from 'node:fs';
import { type Document, isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument } from 'yaml';
import type { ConfigPath, Path } from './config-path.ts';
import { syntaxFault, withoutSource } from './syntax.ts';

const MOST_BYTES = 16 * 1024 * 1024;
/** Enough for one anchor to be shared by every model of a large file, and too few for aliases to multiply into gigabytes. */
const MOST_ALIASES = 10_000;

const CAUSES: Record<string, string> = {
  ENOENT: 'there is no such file',
  EACCES: 'permission denied',
  ERR_ENCODING_INVALID_ENCODED_DATA: 'it is not UTF-8 text; save it as UTF-8',
};

/** A file's text with no BOM and with LF line ends, so that a checkout on Windows has the same proof as any other. */
export function readText(file: string, namedAt: ConfigPath): string | undefined {
  // A secret is easily pasted where the name of its file belongs.
  const refuse = (cause: string): undefined =>
    namedAt.addIssue(`cannot read ${namedAt.secret ? 'the file' : file}: ${cause}`);
  try {
    const stats = statSync(file);
    if (stats.isDirectory()) return refuse('it is a folder');
    if (stats.size > MOST_BYTES) return refuse('it is larger than 16MB');
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file)).replace(/\r\n?/g, '\n');
  } catch (error) {
    const code = String((error as NodeJS.ErrnoException).code);
    return refuse(CAUSES[code] ?? code);
  }
}

/** A YAML or JSON file's value, and the place from which its mistakes get their lines. */
export function readData(file: string, namedAt: ConfigPath): { value: unknown; place: ConfigPath } | undefined {
  const text = readText(file, namedAt);
  if (text === undefined) return undefined;
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter, merge: true, prettyErrors: false, logLevel: 'error' });
  const lineAt = (offset: number): number => lineCounter.linePos(offset).line;
  const place = namedAt.inFile((path) => `${file}:${lineAt(offsetOf(document, path))}`);

  const fault = syntaxFault(document, text);
  if (fault) return namedAt.inFile(() => `${file}:${lineAt(fault.offset)}`).addIssue(fault.message);
  try {
    // The round trip refuses an anchor that holds itself. It would turn .inf into null, which reads as "not given".
    const json = JSON.stringify(document.toJS({ maxAliasCount: MOST_ALIASES }), (_key, value: unknown) =>
      typeof value === 'number' && !Number.isFinite(value) ? String(value) : value,
    );
    return { value: JSON.parse(json), place };
  } catch (cause) {
    return namedAt.inFile(() => file).addIssue(`an anchor or alias cannot be used: ${withoutSource(cause as Error)}`);
  }
}

/** Where the path's last key is written, or the nearest key above it that is. */
function offsetOf(document: Document, path: Path): number {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const key of path) {
    if (isAlias(node)) node = node.resolve(document);
    const pair = isMap(node)
      ? node.items.find((item) => isScalar(item.key) && String(item.key.value) === key)
      : undefined;
    const item = isSeq(node) ? node.items[Number(key)] : undefined;
    const mark = pair?.key ?? item;
    if (!isNode(mark)) break;
    offset = mark.range?.[0] ?? offset;
    node = pair?.value ?? item;
  }
  return offset;
}
