import { randomUUID } from 'node:crypto';
import { appendFile, readFile } from 'node:fs/promises';
import { Type } from '@sinclair/typebox';
import { Value } from '@sinclair/typebox/value';
import type { Answered } from '../upstream/types.ts';
import type { Cassette } from './cassette.ts';
import { isRecent } from './clock.ts';

const FORMAT = 1;
const Opening = Type.Object({ cassette: Type.Integer(), seed: Type.String(), startedAt: Type.Number() });
const Recording = Type.Object({
  key: Type.String(),
  answer: Type.Object({ kind: Type.String(), latencyMs: Type.Number() }),
});

export interface CassetteFile extends Cassette {
  /** The probes' values are drawn from it, so a resumed run asks the same questions. */
  seed: string;
  startedAt: number;
  /** How many calls it has saved so far. */
  readonly replayed: number;
}

export class CassetteError extends Error {}

function parseLine(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    // A line torn by a kill: that one call is made again.
    return undefined;
  }
}

/** A JSONL cassette. Its last run is resumed while that is recent; after that a new one starts, or a stale file would hide drift for ever. */
export async function openCassetteFile(path: string, now: number): Promise<CassetteFile> {
  const text = await readFile(path, { flag: 'a+' }).then(
    (bytes) => new TextDecoder().decode(bytes),
    (error: Error) => Promise.reject(new CassetteError(`The cassette cannot be opened: ${error.message}`)),
  );
  const lines = text.split('\n').map(parseLine);
  const last = lines.findLast((line) => Value.Check(Opening, line));
  // A file whose only line is a torn opening is ours too.
  if (!last && !'{"cassette":'.startsWith(text.trim().slice(0, 12)))
    throw new CassetteError(`${path} is not a cassette. Name a new file, or one that canarygate wrote.`);
  if (last && last.cassette > FORMAT)
    throw new CassetteError(
      `${path} has cassette format ${last.cassette}, from a newer canarygate; this one reads ${FORMAT}.`,
    );

  const append = (line: object): Promise<void> => appendFile(path, `${JSON.stringify(line)}\n`, { flush: true });
  if (text !== '' && !text.endsWith('\n')) await appendFile(path, '\n');
  const opening = last && isRecent(last, now) ? last : { cassette: FORMAT, seed: randomUUID(), startedAt: now };
  if (opening !== last) await append(opening);

  const answers = new Map(
    lines.filter((line) => Value.Check(Recording, line)).map(({ key, answer }) => [key, answer as Answered]),
  );
  let replayed = 0;
  return {
    seed: opening.seed,
    startedAt: opening.startedAt,
    get replayed() {
      return replayed;
    },
    replay: async (key) => {
      if (answers.has(key)) replayed++;
      return answers.get(key);
    },
    record: (key, answer) => append({ key, answer }),
  };
}
