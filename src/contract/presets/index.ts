import type { Preset } from '../types.ts';
import { aiReview } from './ai-review.ts';
import { chatGptCodeReview } from './chatgpt-codereview.ts';
import { claudeCode } from './claude-code.ts';
import { codeReviewGpt } from './code-review-gpt.ts';
import { codex } from './codex.ts';
import { gito } from './gito.ts';
import { prAgent } from './pr-agent.ts';
import { review } from './review.ts';
import { shippie } from './shippie.ts';

const BUILDERS = new Map<string, (name: string) => Preset>([
  ['review', review],
  ['code-review-gpt', codeReviewGpt],
  ['pr-agent', prAgent],
  ['chatgpt-codereview', chatGptCodeReview],
  ['gito', gito],
  ['ai-review', aiReview],
  ['codex', codex],
  ['claude-code', claudeCode],
  ['shippie', shippie],
]);

export const PRESET_NAMES: readonly string[] = [...BUILDERS.keys()];

const built = new Map<string, Preset | undefined>();

/** A preset is compiled when it is first asked for. */
export function preset(name: string): Preset | undefined {
  const build = BUILDERS.get(name);
  if (build && !built.has(name)) built.set(name, build(name));
  return built.get(name);
}
