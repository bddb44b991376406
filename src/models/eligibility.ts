import type { Job } from '../config/jobs.ts';
import type { ApiName } from '../contract/types.ts';
import type { Standing } from './decision.ts';
import { ladder, type Matrix } from './ladder.ts';

/** A model as one route sees it. */
export interface Candidate {
  standing: Standing;
  /** Live traffic took it off this route. */
  suspended: boolean;
  /** The canary is asking again a fixture that it missed. */
  rechecking: boolean;
  needsProof: boolean;
  job: Job | undefined;
  matrix: Matrix;
  maxPromptChars: number | undefined;
  /** Those that its provider has; undefined for all. */
  apis?: readonly ApiName[] | undefined;
}

/** What stops even a reply that is already under way. */
export type Block = 'halted' | 'suspended' | 'rechecking';
export type Exclusion = Block | 'unproven' | 'ladder' | 'too_long' | 'circuit_open' | 'no_api';

export function blockOf({ standing, suspended, rechecking }: Candidate): Block | undefined {
  if (standing.halted) return 'halted';
  if (suspended) return 'suspended';
  return rechecking ? 'rechecking' : undefined;
}

/** The one definition of who may take traffic: what bars this model, if anything. With no prompt, whether it could take some. */
export function exclusionFor(
  candidate: Candidate,
  circuitOpen: boolean,
  prompt?: { longerThan(chars: number): boolean; protocol?: { name: ApiName } },
): Exclusion | undefined {
  if (prompt?.protocol && candidate.apis?.includes(prompt.protocol.name) === false) return 'no_api';
  const { standing, needsProof, job, matrix, maxPromptChars = Number.POSITIVE_INFINITY } = candidate;
  const block = blockOf(candidate);
  if (block) return block;
  if (needsProof && !standing.proven) return 'unproven';
  const longest = job ? Math.min(ladder(matrix)[job], maxPromptChars) : maxPromptChars;
  if (longest === 0) return 'ladder';
  if (Number.isFinite(longest) && prompt?.longerThan(longest)) return 'too_long';
  return circuitOpen ? 'circuit_open' : undefined;
}

export function explainExclusion(exclusion: Exclusion, { job, matrix }: Candidate): string {
  switch (exclusion) {
    case 'halted':
      return 'halted until a person promotes it';
    case 'suspended':
      return 'suspended from this route, on the evidence of live traffic, until a person promotes it';
    case 'rechecking':
      return 'paused while the canary asks again a fixture that it missed';
    case 'unproven':
      return 'unproven: it has had no clean canary run on this route';
    case 'ladder':
      return `not fit for ${job}: its probes are json ${matrix.json}, negative ${matrix.negative}, echo ${matrix.echo}`;
    case 'too_long':
      return 'the prompt is longer than it may take';
    case 'circuit_open':
      return 'its circuit is open after faults, and closes by itself';
    case 'no_api':
      return "this request's API is not among its provider's apis";
  }
}

/** Picks in proportion to weight. `roll` is in [0, 1). */
export function pickByWeight<T extends Candidate>(candidates: readonly T[], roll: number): T | undefined {
  let left = roll * candidates.reduce((sum, { standing }) => sum + standing.weight, 0);
  return candidates.find(({ standing }) => {
    left -= standing.weight;
    return left < 0;
  });
}
