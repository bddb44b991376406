import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Bench, say } from './bench.ts';
import { type Canarygate, startCanarygate, THREE_MODELS } from './canarygate.ts';
import { figure, median, table, withSpread } from './figures.ts';
import { ask, CONNECTIONS, measure, type Target } from './load.ts';
import { chosen, KB } from './options.ts';
import { PORTKEY_VERSION, startPortkey } from './portkey.ts';
import { review } from './replies.ts';
import { diffOf, INSTRUCTIONS, SERIAL } from './requests.ts';
import { TURN_SHAPES, type TurnShape } from './turn-shapes.ts';

const STEPS = 20;
const CONVERSATIONS = 8;
const CHARS_PER_CHUNK = 4;
/** The payload of the `review` contract, as an agent's final message. */
export const AGENT_ROUTE = {
  models: THREE_MODELS,
  fixtures: 'none',
  contract: {
    agent: true,
    schema: {
      type: 'object',
      properties: {
        severity: { enum: ['low', 'medium', 'high'] },
        path: { type: 'string' },
        reason: { type: 'string' },
      },
      required: ['severity', 'path', 'reason'],
      additionalProperties: false,
    },
    severity: { at: '/severity', levels: { low: ['low'], medium: ['medium'], high: ['high'] } },
  },
};

/**
 * Writes the last turns of several conversations, and gives their files. The gateway has been through the turn before each,
 * so that each is bound to a model. It fails unless the gateway delivers a good answer and holds a bad one.
 */
export async function writeTurns(bench: Bench, gateway: Canarygate, api: string, bytes = 200 * KB, chunks = 500) {
  const shape = TURN_SHAPES[api] as TurnShape;
  const folder = bench.machine.folder('turns');
  const idOf = (conversation: number, step: number) => `call_${api}${bytes}Conversation${conversation}Step${step}`;
  const write = (conversation: number, steps: number, reply: string, room: number) => {
    const history = Array.from({ length: steps }, (_, step) => ({
      id: idOf(conversation, step),
      result: diffOf(room / STEPS, conversation + step) + (step === steps - 1 ? SERIAL : ''),
    }));
    const body = JSON.stringify({
      model: 'agent',
      ...shape.request(`[reply ${reply}] ${INSTRUCTIONS}.`, history),
      stream: true,
    });
    const file = join(folder, `${conversation}-${reply}`);
    writeFileSync(file, body);
    return { file, bytes: Buffer.byteLength(body) };
  };
  const answer = (severity: string) =>
    bench.mock.add(
      `${api}-${severity}-${chunks}.sse`,
      shape.answer(review(chunks * CHARS_PER_CHUNK, severity), chunks),
    );
  const room = bytes - (write(0, STEPS, 'size', STEPS * KB).bytes - STEPS * KB);
  const expect = async (file: string, status: number, says: string) => {
    const got = await ask(gateway, file, shape.path);
    if (got.status !== status || !got.text.includes(says))
      throw new Error(`A turn in ${api} gave ${got.status} ${got.text.slice(0, 500)}`);
  };
  const files: string[] = [];
  for (let conversation = 0; conversation < CONVERSATIONS; conversation++) {
    const id = idOf(conversation, STEPS - 1);
    await expect(write(conversation, STEPS - 1, bench.mock.add(`${id}.json`, shape.step(id)), room).file, 200, id);
    files.push(write(conversation, STEPS, answer('medium'), room).file);
  }
  await expect(files[0]!, 200, 'medium');
  await expect(write(0, STEPS, answer('warning'), room).file, 400, 'Held for review');
  return files;
}

/** An agent's turn in each API: judged by canarygate, and only relayed by Portkey. */
export async function compareTurns(bench: Bench): Promise<string> {
  const { machine, options } = bench;
  const gateway = await startCanarygate(bench, { routes: { agent: AGENT_ROUTE } });
  const portkey = await startPortkey(bench);
  const entries: { api: string; target: Target; send: string[]; path: string; cpu: number[] }[] = [];
  const apis = chosen(TURN_SHAPES, options.only);
  for (const [api, { path, provider }] of apis) {
    const send = await writeTurns(bench, gateway, api);
    const relay = portkey.relaying(provider);
    const { status, text } = await ask(relay, send[0]!, path);
    const serves = status === 200 && text.split('\n\n').length > 500;
    if (!serves)
      say(
        `Portkey does not serve the turn in ${api}: ${status}, ${text.length} characters, ending ${JSON.stringify(text.slice(-200))}`,
      );
    for (const target of serves ? [gateway, relay] : [gateway]) entries.push({ api, target, send, path, cpu: [] });
  }
  for (let round = 0; round <= options.rounds; round++) {
    say(round === 0 ? 'Warming up' : `Round ${round} of ${options.rounds}`);
    const seconds = round === 0 ? options.warmup / apis.length : options.seconds;
    for (const { target, send, path, cpu } of round % 2 ? entries.toReversed() : entries) {
      const { cpuMicros } = await measure(machine, target, { send, path, seconds });
      if (round > 0) cpu.push(cpuMicros);
    }
  }
  const cpuOf = (api: string, ours: boolean) =>
    entries.find((each) => each.api === api && (each.target === gateway) === ours)?.cpu;
  const rows = apis.map(([api]) => {
    const [ours, own] = [cpuOf(api, true)!, cpuOf(api, false)];
    const theirs = own ?? cpuOf('chat', false);
    const ratio = theirs ? `${figure(median(theirs) / median(ours))}×` : '';
    return [api, withSpread(ours), own ? withSpread(own) : 'not served, so as in chat', ratio];
  });
  const method = `CPU µs for a turn of 200 KB in and 500 chunks out. Medians of ${options.rounds} rounds of ${options.seconds} s at ${CONNECTIONS} connections, ± half the range.`;
  return `${method}\n\n${table(['API', 'canarygate', `Portkey ${PORTKEY_VERSION}`, 'Ratio'], rows)}`;
}
