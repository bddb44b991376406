import { stringify } from 'yaml';
import type { Bench } from '../bench.ts';
import { startCanarygate, THREE_MODELS } from '../canarygate.ts';
import { ask } from '../load.ts';
import { KB, MB } from '../options.ts';
import { completion, events, prose, review } from '../replies.ts';
import { symbol, writeRequests } from '../requests.ts';
import { chatting, type Path } from './pair.ts';

const models = THREE_MODELS;
const CHARS_PER_CHUNK = 4;

export const streams: Path = async function* (bench) {
  const gateway = await startCanarygate(bench, { routes: { review: { models }, plain: { models, contract: 'none' } } });
  const replies = [20, 5000].map((chunks) =>
    bench.mock.add(`${chunks}.sse`, events(review(chunks * CHARS_PER_CHUNK), chunks)),
  );
  for (const [model, what] of Object.entries({ review: 'Stream, gathered', plain: 'Stream, live' })) {
    const shapes = replies.map((reply) => ({ bytes: 2 * KB, model, reply, stream: true }));
    // A live stream that breaks has already had its 200.
    for (const shape of shapes) {
      const { text } = await ask(gateway, writeRequests(bench.machine, shape)[0]!);
      if (!text.endsWith('data: [DONE]\n\n') || text.includes('"error"'))
        throw new Error(`A stream did not end well: ${text.slice(-500)}`);
    }
    const trials = shapes.map((shape) => chatting(bench, gateway, shape));
    yield { what, cases: '20 → 5,000 chunks', growth: 250, trials };
  }
};

export const replies: Path = async function* (bench) {
  const gateway = await startCanarygate(bench);
  const trials = [KB, 100 * KB].map((size) =>
    chatting(bench, gateway, { bytes: 2 * KB, reply: bench.mock.add(`${size}.json`, completion(review(size))) }),
  );
  yield { what: 'Reply', cases: '1 → 100 KB', growth: 100, trials };
};

/** About 200 bytes each. */
const findings = (count: number) => ({
  findings: Array.from({ length: count }, (_, n) => ({ symbol: symbol(n), risk: 3, message: `${prose(150)}.` })),
});

function startWithFindings(bench: Bench, more: object) {
  const properties = { symbol: { type: 'string' }, risk: { enum: [1, 2, 3, 4, 5] }, message: { type: 'string' } };
  const finding = { type: 'object', properties, required: Object.keys(properties), additionalProperties: false };
  const schema = {
    type: 'object',
    properties: { findings: { type: 'array', items: finding } },
    required: ['findings'],
  };
  const severity = { at: '/findings/*/risk', levels: { low: [1, 2], medium: [3], high: [4, 5] } };
  const own = { models, contract: { schema, severity, ...more }, fixtures: 'none' };
  return startCanarygate(bench, { routes: { review: { models }, own } });
}

export const yaml: Path = async function* (bench) {
  const gateway = await startWithFindings(bench, { format: 'yaml' });
  const trials = [5, 500].map((count) => {
    const reply = bench.mock.add(`yaml-${count}.json`, completion(stringify(findings(count))));
    return chatting(bench, gateway, { bytes: 2 * KB, model: 'own', reply });
  });
  yield { what: 'YAML reply', cases: '1 → 100 KB', growth: 100, trials };
};

export const grounded: Path = async function* (bench) {
  const gateway = await startWithFindings(bench, { grounded: ['/findings/*/symbol'] });
  const trial = (count: number, bytes: number) => {
    const reply = bench.mock.add(`grounded-${count}.json`, completion(JSON.stringify(findings(count))));
    return chatting(bench, gateway, { bytes, model: 'own', reply });
  };
  const small = trial(5, 2 * KB);
  yield { what: 'Grounded, 5 values', cases: '2 KB → 1 MB', growth: 512, trials: [small, trial(5, MB)] };
  const cases = '5 in 2 KB → 500 in 200 KB';
  yield { what: 'Grounded, many values', cases, growth: 100, trials: [small, trial(500, 200 * KB)] };
};
