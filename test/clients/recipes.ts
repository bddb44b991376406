import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import type { Behaviour } from '../../src/demo/call.ts';
import { startGateway } from '../support/gateway.ts';

export const BOT_KEY = 'bot-key-for-tests';

const block = (text: string, language: string) => new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, 's').exec(text)?.[1];

/** What docs/bots.md gives under a client's heading: its own routes, or the page's first route with its contract. */
export function readRecipe(client: string) {
  const page = readFileSync('docs/bots.md', 'utf8');
  const section = page.split(`\n## ${client}\n`)[1]!.split('\n## ')[0]!;
  const setting = (key: string) => parse(new RegExp(`\`${key}: (.*?)\``).exec(section)?.[1] ?? '{}');
  const { review } = parse(block(page, 'yaml')!).routes;
  const own = block(section, 'yaml');
  const settings = own
    ? parse(own)
    : { routes: { review: { ...review, contract: setting('contract') } }, timeouts: setting('timeouts') };
  return {
    settings: { ...settings, auth: { clients: { bot: BOT_KEY } } },
    models: [...new Set<string>(Object.values<any>(settings.routes).flatMap(({ models }) => models))],
    commands: block(section, 'sh'),
    prompt: block(section, 'md'),
  };
}

/** A gateway with a recipe's routes, and simulated models that all behave alike. */
export async function startRecipe(bot: string, behaviour: Behaviour, options: Parameters<typeof startGateway>[1] = {}) {
  const { settings, models } = readRecipe(bot);
  const ownFixtures = Object.values<any>(settings.routes).flatMap(({ fixtures = [] }) => fixtures);
  const gateway = await startGateway(Object.fromEntries(models.map((name) => [name, behaviour])), {
    ...options,
    provider: { fixtures: ownFixtures.map(({ diff }) => diff) },
    settings: { ...settings, ...options.settings },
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
