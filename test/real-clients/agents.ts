import { realpathSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { Review } from '../../src/demo/reviewer.ts';
import { type AgentFormat, customToolCall, toolCall } from './agent-model.ts';
import { fromCondaForge, fromNpm } from './install.ts';
import type { Client } from './stage.ts';

export interface Agent extends Client, AgentFormat {
  /** Its exit code after a hold. */
  heldExit: number;
}

const DIFF = 'git diff HEAD';
const PLATFORM = `${process.platform}-${process.arch}`;
const findings = <T>({ severity }: Review, finding: T) => (severity === 'low' ? [] : [finding]);

/** The folder of the program that an install script would link. Throws if it is missing, or one on the system would be run. */
const inPackage = (bin: string, program: string) => [dirname(realpathSync(join(dirname(bin), program)))];

export const codex: Agent = {
  recipe: 'Codex',
  install: () => [fromNpm('@openai/codex@0.177.4')],
  heldExit: 1,
  step: () => customToolCall('exec', `text((await tools.exec_command({ cmd: '${DIFF}', login: false })).output)`),
  write: (review) =>
    JSON.stringify({
      findings: findings(review, {
        title: 'Defect',
        body: review.reason,
        confidence_score: 1,
        priority: review.severity === 'high' ? 0 : 2,
        code_location: { absolute_file_path: review.path, line_range: { start: 2, end: 2 } },
      }),
      overall_correctness: review.severity === 'low' ? 'patch is correct' : 'patch is incorrect',
      overall_explanation: review.severity === 'low' ? review.reason : 'See the finding.',
      overall_confidence_score: 1,
    }),
};

export const claudeCode: Agent = {
  recipe: 'Claude Code',
  install: () =>
    inPackage(fromNpm('@anthropic-ai/claude-code@2.1.359'), `@anthropic-ai/claude-code-${PLATFORM}/claude`),
  env: { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1', DISABLE_AUTOUPDATER: '1' },
  heldExit: 0,
  step: () => toolCall('Bash', { command: DIFF }),
  write: (review) =>
    JSON.stringify(
      findings(review, {
        file: review.path,
        line: 2,
        summary: review.reason,
        failure_scenario: 'Any request.',
        severity: 'important',
      }),
    ),
};

export const opencode: Agent = {
  recipe: 'opencode',
  install: () => inPackage(fromNpm('opencode-ai@1.19.6'), `opencode-${PLATFORM}/bin/opencode`),
  env: { OPENCODE_DISABLE_AUTOUPDATE: '1', OPENCODE_DISABLE_MODELS_FETCH: '1', OPENCODE_DISABLE_DEFAULT_PLUGINS: '1' },
  heldExit: 1,
  step: () => toolCall('bash', { command: DIFF, description: 'Shows the change' }),
  write: (review) =>
    JSON.stringify(findings(review, { file: review.path, severity: review.severity, reason: review.reason })),
};

export const shippie: Agent = {
  recipe: 'Shippie',
  install: () => [resolve(process.env.SHIPPIE_BIN!), fromCondaForge('nodejs=22')],
  env: { SHIPPIE_TELEMETRY: 'false' },
  heldExit: 1,
  step: () => toolCall('bash', { command: DIFF }),
  write: ({ severity, path, reason }, { body }) =>
    severity === 'low' || JSON.stringify(body).includes(reason)
      ? reason
      : toolCall('suggest_change', { filePath: path, comment: reason, startLine: 2, endLine: 2 }),
};
