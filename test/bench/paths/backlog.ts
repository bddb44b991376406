import { type Bench, say } from '../bench.ts';
import { type Canarygate, startCanarygate } from '../canarygate.ts';
import { measure } from '../load.ts';
import { MODELS, OFF_CONTRACT } from '../mock.ts';
import { KB } from '../options.ts';
import { writeRequests } from '../requests.ts';
import { commanding } from './commands.ts';
import { chatting, getting, type Path } from './pair.ts';

const bytes = 2 * KB;
/** The default of `limits.ledger`. */
const LEDGER_CAP = 200_000;
const FILL_SECONDS = 600;

/** Sends that many real requests, then restarts, so that the fuller gateway is no warmer than the other. */
async function fill({ machine }: Bench, gateway: Canarygate, requests: number, reply?: string) {
  say(`  filling with ${requests} requests`);
  const send = writeRequests(machine, { bytes, reply });
  await measure(machine, gateway, { send, requests, status: reply ? 400 : 200, seconds: FILL_SECONDS });
  await gateway.restart();
  await gateway.proven();
}

export const queue: Path = async function* (bench) {
  const gateways: Canarygate[] = [];
  for (const items of [50, 50_000]) {
    const gateway = await startCanarygate(bench);
    await fill(bench, gateway, items, OFF_CONTRACT);
    const { open } = (await gateway.get('/state')).queue;
    if (open !== items) throw new Error(`The queue has ${open} open items, not ${items}.`);
    gateways.push(gateway);
  }
  const same = { cases: '50 → 50,000 open items', growth: 1 };
  yield { what: 'Live request', ...same, trials: gateways.map((gateway) => chatting(bench, gateway, { bytes })) };
  for (const path of ['/admin/queue', '/state'])
    yield { what: `GET ${path}`, ...same, trials: gateways.map((gateway) => getting(bench, gateway.asAdmin(), path)) };
  yield { what: '`queue list`', ...same, trials: gateways.map((gateway) => commanding(gateway, ['queue', 'list'])) };
};

export const ledger: Path = async function* (bench) {
  const model = MODELS[0]!;
  const path = `/admin/models/${model}/recall`;
  const gateways: Canarygate[] = [];
  for (const deliveries of [200, LEDGER_CAP]) {
    // The cap is for each model, so one model fills soonest.
    const gateway = await startCanarygate(bench, { routes: { review: { models: [model] } } });
    await fill(bench, gateway, deliveries);
    const { length } = (await gateway.get(path)).items;
    if (length !== deliveries) throw new Error(`The recall list has ${length} items, not ${deliveries}.`);
    gateways.push(gateway);
  }
  // Recall goes first, because live requests add to the ledger.
  const longer = { cases: '200 → 200,000 deliveries', growth: 1000 };
  yield { what: 'GET recall', ...longer, trials: gateways.map((gateway) => getting(bench, gateway.asAdmin(), path)) };
  yield { what: '`recall`', ...longer, trials: gateways.map((gateway) => commanding(gateway, ['recall', model])) };
  const trials = gateways.map((gateway) => chatting(bench, gateway, { bytes }));
  yield { what: 'Live request', cases: 'ledger nearly empty → at its cap', growth: 1, trials };
};
