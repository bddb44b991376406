import type { Job } from '../config/jobs.ts';

export const PROBES = ['json', 'negative', 'echo'] as const;
export type ProbeName = (typeof PROBES)[number];
export type ProbeStatus = 'PASS' | 'FAIL' | 'UNKNOWN';
export type Matrix = Record<ProbeName, ProbeStatus>;

export const UNPROBED: Matrix = { json: 'UNKNOWN', negative: 'UNKNOWN', echo: 'UNKNOWN' };

const YES = Number.POSITIVE_INFINITY;
const NO = 0;
const SHORT_PROMPTS = 2000;

/** The ladder: the longest prompt, in characters, that a model with this matrix may take for each job. 0 is no. */
export function ladder({ json, negative, echo }: Matrix): Record<Job, number> {
  if (json === 'UNKNOWN') return { rewrite: NO, extraction: NO, chat: NO };
  if (echo !== 'PASS') return { rewrite: NO, extraction: NO, chat: SHORT_PROMPTS };
  if (json === 'FAIL') return { rewrite: NO, extraction: NO, chat: YES };
  if (negative !== 'PASS') return { rewrite: NO, extraction: YES, chat: YES };
  return { rewrite: YES, extraction: YES, chat: YES };
}
