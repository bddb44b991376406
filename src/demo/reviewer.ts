import { pathRule } from '../contract/presets/review-path.ts';
import type { Violation } from '../contract/types.ts';
import { RULES, type Severity } from './rules.ts';

/** An answer on the built-in `review` contract. */
export interface Review {
  severity: Severity;
  path: string;
  reason: string;
}

const FILE_LINE = /^file: (.*\S)/;
const DIFF_HEADER = /^\+\+\+ b\/(\S+)/m;
/** The rules backtrack within a line, so a minified one is read only this far. */
const MAX_LINE_CHARS = 300;

function pathIn(prompt: string): string {
  const path = FILE_LINE.exec(prompt)?.[1] ?? DIFF_HEADER.exec(prompt)?.[1] ?? '';
  const violations: Violation[] = [];
  pathRule([{ path }], { requestText: () => prompt }, violations);
  return violations.length === 0 ? path : 'unknown';
}

/** Reviews a prompt by matching patterns against its changed lines. A prompt that is not a diff counts as added code. */
export function review(prompt: string): Review {
  const lines = prompt.split('\n').filter((line) => !/^(?:\+\+\+|---) /.test(line));
  const marked = (sign: string): string[] => lines.filter((line) => line.startsWith(sign));
  const code = (some: string[]): string => some.map((line) => line.slice(0, MAX_LINE_CHARS)).join('\n');
  const removed = code(marked('-'));
  const added = code(marked('+')) || (removed ? '' : code(lines));
  const rule = RULES.find(({ adds, drops }) =>
    adds ? adds.test(added) && !adds.test(removed) : drops.test(removed) && !drops.test(added),
  );
  return {
    severity: rule?.severity ?? 'low',
    path: pathIn(prompt),
    reason: `Simulated review: ${rule?.finding ?? 'no risky pattern in the changed lines'}.`,
  };
}
