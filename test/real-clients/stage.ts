import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { type Behaviour, startSimulatedProvider } from '../../src/demo/provider.ts';
import { BOT_KEY, readRecipe } from '../clients/recipes.ts';
import { scratchFolder, settingsFor } from '../support/gateway.ts';
import { serveProcess } from '../support/process.ts';
import { repositoryWithChange, startCommands } from './run.ts';

export interface Client {
  /** Its heading in docs/bots.md. */
  recipe: string;
  /** Installs it, and gives the folders for its PATH. */
  install(): string[];
  /** Turns off its telemetry and updates. */
  env?: Record<string, string>;
  /** Run after the recipe's commands. */
  after?: string;
}

/** The built gateway under a client's recipe, before simulated models, and a repository for the client to review. */
export async function stage(client: Client, behaviour: Behaviour, overrides: object = {}) {
  const { settings, models, commands, prompt = '' } = readRecipe(client.recipe);
  const provider = await startSimulatedProvider(Object.fromEntries(models.map((name) => [name, behaviour])));
  onTestFinished(() => provider.close());
  const folder = scratchFolder();
  const cwd = repositoryWithChange();
  if (prompt) for (const each of [folder, cwd]) writeFileSync(join(each, 'review.md'), prompt);
  const config = settingsFor(provider.baseUrl, models, { ...settings, ...overrides });
  writeFileSync(join(folder, 'canarygate.yaml'), stringify(config));
  const gateway = await serveProcess({ cwd: folder });
  if (!JSON.stringify(settings.routes.review.contract).includes('request')) await gateway.settled();

  const env = { ...client.env, GATEWAY: gateway.url, BOT_KEY };
  const start = () => startCommands(`${commands}\n${client.after ?? ''}`, { cwd, path: client.install(), env });
  return {
    gateway,
    models,
    start,
    run: async () => (await start()).ended,
    /** What the models do with the client's requests from now on. The canary's are answered as before. */
    answer(live: Behaviour) {
      for (const name of models) provider.set(name, (call) => (call.kind === 'live' ? live : behaviour)(call));
    },
    calls: () => provider.calls.filter(({ kind }) => kind === 'live'),
    held: async () => (await gateway.get('/queue')).body.items,
  };
}
