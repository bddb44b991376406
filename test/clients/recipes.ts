import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import type { Behaviour } from '../../src/demo/call.ts';
import { startGateway } from '../support/gateway.ts';

export const BOT_KEY = 'bot-key-for-tests';

/** A gateway with the routes that docs/bots.md gives under a bot's heading, and simulated models that all behave alike. */
export async function startRecipe(bot: string, behaviour: Behaviour, options: Parameters<typeof startGateway>[1] = {}) {
  const section = readFileSync('docs/bots.md', 'utf8').split(`\n## ${bot}\n`)[1]!;
  const recipe = parse(/```yaml\n(.*?)```/s.exec(section)![1]!);
  const models = Object.keys(recipe.models);
  const ownFixtures = Object.values<any>(recipe.routes).flatMap(({ fixtures = [] }) => fixtures);
  const gateway = await startGateway(Object.fromEntries(models.map((name) => [name, behaviour])), {
    ...options,
    provider: { fixtures: ownFixtures.map(({ diff }) => diff) },
    settings: { routes: recipe.routes, auth: { clients: { bot: BOT_KEY } }, ...options.settings },
  });
  return {
    ...gateway,
    models,
    answer(next: Behaviour) {
      for (const name of models) gateway.provider.set(name, next);
    },
    ask: (body: object, prefix = '') =>
      gateway.send('POST', `${prefix}/v1/chat/completions`, body, { authorization: `Bearer ${BOT_KEY}` }),
  };
}
