import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { operatorOf } from '../cli/shell.ts';
import { ADMIN_TOKEN, eventually, scratchFolder } from '../support/gateway.ts';
import { serveProcess } from '../support/process.ts';
import type { Api } from './apis.ts';
import { MODEL_ID, type Server } from './server.ts';

type Models = Record<string, { server: Server; params?: object }>;

const mapValues = (models: Models, to: (model: Models[string], name: string) => object) =>
  Object.fromEntries(Object.entries(models).map(([name, model]) => [name, to(model, name)]));

/** Runs the built `canarygate serve` with one route, `task`, in front of real servers that it may ask in this API alone. */
export async function serveRoute(api: Api, models: Models, route: object) {
  const cwd = scratchFolder();
  const settings = {
    listen: { port: 0 },
    auth: { admins: { 'on-call': ADMIN_TOKEN } },
    providers: mapValues(models, ({ server }) => ({ baseUrl: server.baseUrl, apis: [api.name] })),
    models: mapValues(models, ({ params }, name) => ({
      provider: name,
      id: MODEL_ID,
      params: { [api.name]: params ?? {} },
    })),
    routes: { task: { models: Object.keys(models), ...route } },
    canary: { probes: 'off' },
  };
  writeFileSync(join(cwd, 'canarygate.yaml'), JSON.stringify(settings));
  const gateway = await serveProcess({ cwd });
  return {
    ...gateway,
    cli: operatorOf(gateway.url),
    ask: (question: string, { maxTokens = 32, ...more }: { maxTokens?: number; stream?: boolean } = {}) =>
      gateway.send('POST', api.path, {
        model: 'task',
        temperature: 0,
        ...api.ask(question),
        [api.limit]: maxTokens,
        ...more,
      }),
    /** Waits for the first run of a model, and gives its state. */
    firstRun: (model: string) =>
      eventually(async () => {
        const state = (await gateway.state()).models[model];
        if (state.runs === 0) throw new Error(`${model} has not finished a run`);
        return state;
      }, 840_000),
    /** How many calls to a model ended in this fault, from /metrics. */
    faults: async (model: string, code: string) => {
      const { text } = await gateway.send('GET', '/metrics');
      return Number(
        new RegExp(`^canarygate_faults_total{model="${model}",code="${code}"} (\\d+)`, 'm').exec(text)?.[1] ?? 0,
      );
    },
  };
}
