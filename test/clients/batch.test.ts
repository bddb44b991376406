import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import type { Behaviour } from '../../src/demo/call.ts';
import { answerProbe } from '../../src/demo/probe-answers.ts';
import { startSimulatedProvider } from '../../src/demo/provider.ts';
import { ADMIN_TOKEN, scratchFolder } from '../support/gateway.ts';
import { runCli, serveProcess } from '../support/process.ts';

const EXAMPLE = 'docs/examples/support-labels';
const RIGHT = { m1: 'billing', m2: 'account', m3: 'bug', m4: 'shipping', m5: 'feature', m6: 'other' };
const WORDS = {
  billing: /charged|invoice/,
  account: /password|sign in/,
  bug: /crash|error/,
  shipping: /parcel|courier/,
  feature: /\badd\b/,
};

const byWords = (message: string) => Object.entries(WORDS).find(([, words]) => words.test(message))?.[0] ?? 'other';
const labeller =
  (labelOf = byWords): Behaviour =>
  ({ prompt }) =>
    answerProbe(prompt) ?? JSON.stringify({ label: labelOf(prompt) });

/** `canarygate serve` in a copy of the example, with its files unchanged. */
async function startExample(modelA = labeller()) {
  const cwd = scratchFolder();
  cpSync(EXAMPLE, cwd, { recursive: true });
  const fixtures = JSON.parse(readFileSync(join(cwd, 'fixtures.json'), 'utf8')).map(({ input }) => input);
  const provider = await startSimulatedProvider({ 'model-a': modelA, 'model-b': labeller() }, { fixtures });
  onTestFinished(() => provider.close());
  const env = { LABELS_BASE_URL: provider.baseUrl, LABELS_API_KEY: 'provider-key', ADMIN_TOKEN, PORT: '0' };
  const gateway = await serveProcess({ cwd, env });
  await gateway.settled();

  const file = join(cwd, 'labels.jsonl');
  const rows = () =>
    readFileSync(file, 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
  return {
    ...gateway,
    provider,
    rows,
    labels: () => Object.fromEntries(rows().map(({ id, label }) => [id, label])),
    keep: (kept: object[]) => writeFileSync(file, kept.map((row) => `${JSON.stringify(row)}\n`).join('')),
    liveCalls: () => provider.calls.filter(({ kind }) => kind === 'live'),
    cli: (...args: string[]) => runCli(args, { cwd, env: { ...env, CANARYGATE_URL: gateway.url } }),
    async job(GATEWAY_URL = gateway.url) {
      const args = ['label.mjs', 'messages.jsonl', 'labels.jsonl'];
      const child = spawn(process.execPath, args, { cwd, env: { GATEWAY_URL } });
      const [stdout, [code]] = await Promise.all([text(child.stdout), once(child, 'close')]);
      return { stdout, code };
    },
  };
}

test('the job labels every message in the words that the canary proved, and not through a model that fails a probe', async () => {
  const example = await startExample(({ prompt }) => JSON.stringify({ label: byWords(prompt) }));
  expect(await example.job()).toEqual({ code: 0, stdout: '6 labelled, 0 held\n' });
  expect(example.labels()).toEqual(RIGHT);
  expect(new Set(example.rows().map(({ by }) => by))).toEqual(new Set(['model-b']));
  const asked = example.provider.calls.filter(({ kind }) => kind !== 'probe');
  expect(new Set(asked.map(({ body }: any) => body.messages[0].content.replace(/\n\nRequest id: \w+$/, ''))).size).toBe(
    1,
  );
});

test('the job takes an address with /v1, and exits 2 when the gateway is down', async () => {
  const example = await startExample();
  expect((await example.job(`${example.url}/v1/`)).code).toBe(0);
  example.keep([]);
  await example.kill();
  expect(await example.job()).toEqual({ code: 2, stdout: '' });
});

test("a message with a label outside the six is held, and a later run picks up a person's answer", async () => {
  const example = await startExample();
  const inventive = labeller((message) => (message.includes('cancelled') ? 'refund' : byWords(message)));
  for (const model of ['model-a', 'model-b']) example.provider.set(model, inventive);

  const first = await example.job();
  const id = /^m1 is held as (\w+) \(violation\)\n5 labelled, 1 held\n$/.exec(first.stdout)![1]!;
  expect(first.code).toBe(1);
  expect(await example.job()).toEqual(first);
  expect((await example.cli('queue', 'list', '--fail-if-open', '--route', 'labels')).code).toBe(1);
  expect((await example.cli('queue', 'show', id)).stdout).toContain('refund');

  expect((await example.cli('queue', 'resolve', id, '--answer', '{"label":"billing"}')).code).toBe(0);
  expect(await example.job()).toEqual({ code: 0, stdout: '6 labelled, 0 held\n' });
  expect(example.labels()).toEqual(RIGHT);
  expect(example.rows().at(-1)).toMatchObject({ id: 'm1', by: 'manual' });
  expect(example.liveCalls()).toHaveLength(6);
});

test('a model that drifts to one label is halted on its second run, and its labels are recalled and redone', async () => {
  const example = await startExample();
  await example.post('/halt', { model: 'model-b', reason: 'So that model-a gets every message.' });
  example.provider.set(
    'model-a',
    labeller(() => 'other'),
  );
  await example.job();
  expect(new Set(Object.values(example.labels()))).toEqual(new Set(['other']));

  const afterARun = async () => (await example.post('/canary', {})) && (await example.state()).models['model-a'];
  expect(await afterARun()).toMatchObject({ status: 'active', strikes: 1, lastResult: { contractFailures: 10 } });
  expect(await afterARun()).toMatchObject({ status: 'halted', strikes: 2 });
  expect((await example.send('GET', '/state?strict=1')).status).toBe(503);
  await example.post('/promote', { model: 'model-b', reason: 'Its runs are clean.' });

  const { items } = JSON.parse((await example.cli('recall', 'model-a', '--json')).stdout);
  example.keep(example.rows().filter(({ request }) => !items.some(({ requestId }) => requestId === request)));
  expect((await example.job()).code).toBe(0);
  expect(example.labels()).toEqual(RIGHT);
});
