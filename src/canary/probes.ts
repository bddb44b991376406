import { createHash } from 'node:crypto';
import { readJson } from '../contract/read-json.ts';
import { unwrap } from '../contract/unwrap.ts';
import { isObject } from '../json/object.ts';
import type { ProbeName } from '../models/ladder.ts';

/** Raise it when a prompt or a pass rule changes, so that no recorded reply is replayed against the new one. */
export const PROBE_VERSION = 1;

export interface Probe {
  prompt: string;
  /** `reason` quotes nothing of the reply. `templateOpensThink` is the model's setting of that name. */
  check(reply: string, templateOpensThink?: boolean): { pass: boolean; reason: string | undefined; fenced: boolean };
}

export interface Draw {
  /** The run's secret. The same seed and attempt give the same prompt. */
  seed: string;
  attempt: number;
  maxPromptChars: number | undefined;
}

interface Task {
  prompt: string;
  /** Why the reply, without its wrappers, is wrong; undefined when it is right. */
  flaw(text: string, fenced: boolean): string | undefined;
}

/** As many secret bytes as asked for, unrelated to those for any other purpose. */
type Bytes = (purpose: string, count: number) => number[];

const words = (text: string): string[] => text.split(/\s+/).filter(Boolean);

/** Without 0, 1, I and O, which look alike. */
const SYMBOLS = [...'23456789ABCDEFGHJKLMNPQRSTUVWXYZ'];
// No word here has an e, so a model may repeat its subject.
const MOODS = words('calm tiny proud hungry loyal shy bold clumsy curious grumpy happy jolly lazy noisy swift young');
const ANIMALS = words('cat dog fox owl goat duck frog lion wolf crab moth swan toad yak panda rabbit');
const PLACES = words('barn boat park farm road hill pond cliff roof train dock path raft rock bus wall');
const FILLER = words(`river stone window garden morning paper table cloud market letter bridge forest candle winter
  harbor music valley silver kitchen meadow ladder orange pencil island summer basket mirror engine button carpet
  village thunder`);

const ECHO_CHARS = 3600;
const ECHO_QUESTION = 'Reply with only the three codes, last first, separated by spaces.';
const MIN_WORDS = 4;

const choose = (from: readonly string[], bytes: number[]): string[] =>
  bytes.map((byte) => from[byte % from.length] as string);

/** 40 bits. */
const code = (bytes: Bytes, purpose: string): string => choose(SYMBOLS, bytes(purpose, 8)).join('');

function json(bytes: Bytes): Task {
  const canary = code(bytes, 'canary');
  // 3 to 7 items: the probe is of following a format, not of counting far.
  const count = 3 + ((bytes('count', 1)[0] as number) % 5);
  const start = (bytes('items', 1)[0] as number) % (FILLER.length - count);
  const list = FILLER.slice(start, start + count).join(', ');
  return {
    prompt: `Reply with one bare JSON object and nothing else. Its key "canary" holds the string "${canary}", and its key "count" holds the number of items in this list: ${list}`,
    flaw(text) {
      const reading = readJson(text);
      if (reading.kind === 'violation') return 'the reply is not one bare JSON value with distinct keys';
      const { value } = reading;
      if (!isObject(value)) return 'the reply is not a JSON object';
      if (value.canary !== canary) return '"canary" is not the given string';
      return value.count === count ? undefined : '"count" is not the length of the list';
    },
  };
}

function negative(bytes: Bytes): Task {
  const [mood, animal, place] = [MOODS, ANIMALS, PLACES].flatMap((from, part) => choose(from, bytes(`${part}`, 1)));
  return {
    prompt: `Write one sentence about a ${mood} ${animal} on a ${place} without using the letter "e". Use at least four words, and reply with that sentence only.`,
    flaw(text, fenced) {
      if (fenced) return 'the reply is in a code fence';
      if (/e/i.test(text)) return 'the reply uses the letter e';
      const said = words(text).filter((word) => /\p{L}/u.test(word));
      return said.length < MIN_WORDS ? 'the reply has fewer than four words' : undefined;
    },
  };
}

/** A line of exactly `chars` characters, its newline included. */
function padding(bytes: Bytes, purpose: string, chars: number): string {
  if (chars <= 0) return '';
  // Each word and its space take six characters or more.
  const text = choose(FILLER, bytes(purpose, Math.ceil(chars / 6))).join(' ');
  return `${text.slice(0, chars - 1)}\n`;
}

function echo(bytes: Bytes, chars = ECHO_CHARS): Task {
  const codes = ['start', 'middle', 'end'].map((place) => ({ place, text: code(bytes, place) }));
  const [start, middle, end] = codes.map(({ text }) => `Code: ${text}\n`);
  const room = chars - `${start}${middle}${end}${ECHO_QUESTION}`.length;
  if (room < 0) {
    return { prompt: ECHO_QUESTION.slice(0, chars), flaw: () => 'maxPromptChars is too small to hold this probe' };
  }
  const [before, after] = [
    padding(bytes, 'before', Math.ceil(room / 2)),
    padding(bytes, 'after', Math.floor(room / 2)),
  ];
  const expected = codes.map(({ text }) => text).reverse();
  return {
    // The question comes last, where an endpoint that cuts a long prompt from the front still sees it.
    prompt: `${start}${before}${middle}${after}${end}${ECHO_QUESTION}`,
    flaw(text, fenced) {
      const lost = codes.find((each) => !text.includes(each.text));
      if (lost) return `the code from the ${lost.place} of the prompt is missing`;
      const said = words(text);
      if (fenced || said.length !== codes.length || !expected.every((each) => said.includes(each))) {
        return 'the reply has more in it than the three codes';
      }
      return said.join() === expected.join() ? undefined : 'the codes are not in reverse order';
    },
  };
}

const TASKS: Record<ProbeName, (bytes: Bytes, maxPromptChars: number | undefined) => Task> = { json, negative, echo };

export function drawProbe(name: ProbeName, { seed, attempt, maxPromptChars }: Draw): Probe {
  const bytes: Bytes = (purpose, outputLength) => [
    ...createHash('shake256', { outputLength })
      .update(JSON.stringify([seed, PROBE_VERSION, name, attempt, purpose]))
      .digest(),
  ];
  const { prompt, flaw } = TASKS[name](bytes, maxPromptChars);
  return {
    prompt,
    check(reply, templateOpensThink = false) {
      const bare = unwrap(reply, name === 'json' ? 'json' : 'text', { think: templateOpensThink, fence: false });
      if (bare.kind === 'violation') {
        return {
          pass: false,
          reason: 'the reply has a think block or a fence that is unclosed or repeated',
          fenced: false,
        };
      }
      const reason = flaw(bare.text, bare.fenced);
      return { pass: reason === undefined, reason, fenced: bare.fenced };
    },
  };
}
