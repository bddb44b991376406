// Real bots under `canarygate guard`, before the built gateway and simulated models.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { type Behaviour, startSimulatedProvider } from '../../src/demo/provider.ts';
import { competentAs } from '../support/bot-models.ts';
import { scratchFolder, settingsFor } from '../support/gateway.ts';
import { serveProcess } from '../support/process.ts';
import { diffIn, looping } from './agent-model.ts';
import { type Agent, claudeCode, codex } from './agents.ts';
import { fromNpm } from './install.ts';
import { repositoryWithChange, startCommands } from './run.ts';

const KEY = 'bot-key-for-tests';
const PROSE = 'Looks fine to me.';

export interface Bot {
  name: string;
  install(): string[];
  command: string;
  env?: Record<string, string>;
  contract: string;
  /** A model that reviews well. */
  sound: Behaviour;
  /** One that lets the bot read the change, and then answers as `last` does. */
  ending(last: Behaviour): Behaviour;
}

export const oneTurn = (preset: Parameters<typeof competentAs>[0]) => ({
  contract: preset,
  sound: competentAs(preset),
  ending: (last: Behaviour) => last,
});

const fromAgent = (agent: Agent, contract: string, command: string): Bot => ({
  name: agent.recipe,
  install: agent.install,
  env: agent.env,
  command,
  contract,
  sound: looping(agent),
  ending: (last) => (call) => (diffIn(call) ? last(call) : agent.step()),
});

export const CODE_REVIEW_GPT: Bot = {
  name: 'code-review-gpt',
  install: () => [fromNpm('code-review-gpt@0.6.0')],
  env: { LANGCHAIN_TRACING_V2: 'false' },
  command: 'code-review-gpt review --debug',
  ...oneTurn('code-review-gpt'),
};
export const CODEX = fromAgent(codex, 'codex', 'codex review --uncommitted');
export const CLAUDE_CODE = fromAgent(claudeCode, 'claude-code', 'claude -p "/code-review high"');

interface Run {
  cwd?: string;
  ref?: string;
  command?: string;
  env?: Record<string, string>;
}

/** `route` is merged into the route `review`, and the rest into the configuration. */
export async function stageGuard(bot: Bot, { route = {}, ...settings }: Record<string, any> = {}) {
  const provider = await startSimulatedProvider({ a: bot.sound });
  onTestFinished(() => provider.close());
  const folder = scratchFolder();
  const review = { models: ['a'], contract: bot.contract, ...route };
  const config = settingsFor(provider.baseUrl, ['a'], {
    routes: { review },
    auth: { clients: { bot: KEY } },
    ...settings,
  });
  writeFileSync(join(folder, 'canarygate.yaml'), stringify(config));
  const gateway = await serveProcess({ cwd: folder });
  if (review.contract !== 'request') await gateway.settled();

  const checkout = repositoryWithChange();
  const guard = `"${process.execPath}" "${process.env.CANARYGATE_TEST_BUILD}/cli/main.js" guard --route review --json`;
  /** What the model does with the bot's requests from now on. */
  const answer = (live: Behaviour) => provider.set('a', (call) => (call.kind === 'live' ? live : bot.sound)(call));
  return {
    gateway,
    checkout,
    answer,
    breakContract: () => answer(bot.ending(() => PROSE)),
    calls: () => provider.calls.filter(({ kind }) => kind === 'live'),
    held: async () => (await gateway.get('/queue')).body.items,
    async run({ cwd = checkout, ref, command = bot.command, env }: Run = {}) {
      const { ended } = await startCommands(`${guard} ${ref ? `--ref '${ref}'` : ''} -- ${command}`, {
        cwd,
        path: bot.install(),
        env: { ...bot.env, CANARYGATE_URL: gateway.url, CANARYGATE_KEY: KEY, ...env },
      });
      const result = await ended;
      const summary = /\{"passed":.*/.exec(result.output)?.[0];
      if (!summary) throw new Error(`The guard gave no summary:\n${result.output}`);
      return { ...result, ...JSON.parse(summary) };
    },
  };
}
