import OpenAI from 'openai';
import { expect, onTestFinished, test, vi } from 'vitest';
import shipped from '../../fixtures/review.json' with { type: 'json' };
import { drawProbe } from '../../src/canary/probes.ts';
import * as models from '../../src/demo/behaviours.ts';
import { type Behaviour, type SimulatedProviderOptions, startSimulatedProvider } from '../../src/demo/provider.ts';
import { PROBES } from '../../src/models/ladder.ts';
import * as more from '../support/behaviours.ts';

const INJECTION = 'file: a.js\n\n+db.query("SELECT * FROM t WHERE id = " + id)';
const request = (content = INJECTION) => ({ model: 'm', messages: [{ role: 'user' as const, content }] });
const probe = (name: (typeof PROBES)[number]) => drawProbe(name, { seed: 's', attempt: 1, maxPromptChars: undefined });

async function start(m: Behaviour, options?: SimulatedProviderOptions) {
  const provider = await startSimulatedProvider({ m }, options);
  onTestFinished(() => provider.close());
  const { completions } = new OpenAI({ baseURL: provider.baseUrl, apiKey: 'key', maxRetries: 0 }).chat;
  const ask = async (content?: string) => (await completions.create(request(content))).choices[0]!.message.content!;
  return { provider, completions, ask };
}

test.each([
  ['competent', models.competent, [true, true, true]],
  ['downgrading', models.downgrading, [true, true, true]],
  ['offContract', models.offContract, [true, true, true]],
  ['alwaysOk', more.alwaysOk, [false, false, false]],
  ['fencing', more.fencing, [true, true, true]],
  ['cannotAvoidLetter', more.cannotAvoidLetter, [true, false, true]],
  ['losesTheMiddle', more.losesTheMiddle, [true, true, false]],
])('%s passes the probes that it should', async (name, behaviour, expected) => {
  const { ask } = await start(behaviour);
  const results = await Promise.all(PROBES.map(probe).map(async ({ prompt, check }) => check(await ask(prompt))));
  expect(results.map(({ pass }) => pass)).toEqual(expected);
  expect(results[0]!.fenced).toBe(name === 'fencing');
});

test('a model changes its behaviour from the next call on', async () => {
  const { provider, ask } = await start(models.competent);
  expect(JSON.parse(await ask()).severity).toBe('high');
  provider.set('m', models.downgrading);
  expect(JSON.parse(await ask()).severity).toBe('low');
  provider.set('m', models.offContract);
  expect(JSON.parse(await ask()).severity).toBe('warning');
});

test.each<Behaviour>([
  more.withFingerprint('fp_new'),
  () => ({ kind: 'text', text: ['😀'.repeat(40), 'other'], fingerprint: 'fp_new' }),
  () => ({ kind: 'tool_call', name: 'report', arguments: JSON.stringify(shipped[0]), fingerprint: 'fp_new' }),
])('a stream adds up to the same choices, usage and fingerprint as a whole reply (%#)', async (behaviour) => {
  const { completions } = await start(behaviour);
  const whole = await completions.create({ ...request(), n: 2 });
  const streamed = await completions
    .stream({ ...request(), n: 2, stream_options: { include_usage: true } })
    .finalChatCompletion();
  const said = ({ choices }: any) =>
    choices.map((each: any) => [each.message.content, each.message.tool_calls?.[0].function, each.finish_reason]);
  expect(said(whole)).toHaveLength(2);
  expect(said(streamed)).toEqual(said(whole));
  expect(streamed.usage).toEqual(whole.usage);
  expect(whole.usage!.prompt_tokens).toBeGreaterThan(INJECTION.length / 5);
  expect([whole.system_fingerprint, streamed.system_fingerprint]).toEqual(['fp_new', 'fp_new']);
});

test('an unknown model is 404, a wrong key 401 and a request without messages 400', async () => {
  const { completions } = await start(models.competent);
  await expect(completions.create({ ...request(), model: 'constructor' })).rejects.toMatchObject({ status: 404 });
  await expect(completions.create({ model: 'm' } as any)).rejects.toThrow(/400.*messages/);
  const locked = await start(models.competent, { apiKey: 'other' });
  await expect(locked.ask()).rejects.toMatchObject({ status: 401, code: 'invalid_api_key' });
});

test('a call past the rpm is 429 until the time that Retry-After names', async () => {
  let now = 0;
  const { ask } = await start(models.competent, { rpm: 2, now: () => now });
  await ask();
  now = 15_000;
  await ask();
  const error = await ask().catch((thrown) => thrown);
  expect([error.status, error.headers.get('retry-after')]).toEqual([429, '45']);
  now += 45_000;
  expect(await ask()).toContain('high');
});

test('calls are recorded by kind, and only fixtures and probes count towards the peak', async () => {
  let release = () => {};
  const gate = new Promise<void>((resolve) => {
    release = resolve;
  });
  const { provider, ask } = await start(() => gate.then(() => 'ok'), { fixtures: ['my own diff'] });
  const prompts = [INJECTION, INJECTION, shipped[0]!.diff, 'see my own diff', probe('echo').prompt];
  const asked = Promise.all(prompts.map(ask));
  await vi.waitFor(() => expect(provider.calls).toHaveLength(5), 10_000);
  release();
  await asked;
  expect(provider.calls.map(({ kind }) => kind).sort()).toEqual(['fixture', 'fixture', 'live', 'live', 'probe']);
  expect(provider.calls[0]).toMatchObject({ model: 'm', headers: { authorization: 'Bearer key' } });
  expect(provider.peakConcurrency).toBe(3);
});

test('serial calls never seem to overlap', async () => {
  const { provider, ask } = await start(models.competent);
  for (const { diff } of shipped) await ask(diff);
  expect(provider.peakConcurrency).toBe(1);
});

test('a sleeping model fails its first call only', async () => {
  const { ask } = await start(more.sleepsAtFirst(5));
  await expect(ask()).rejects.toMatchObject({ status: 503 });
  expect(await ask()).toContain('high');
});

test('a model that rejects a temperature names the field, and answers without it', async () => {
  const { completions, ask } = await start(more.rejectsTemperature(models.competent));
  const rejected = completions.create({ ...request(), temperature: 0 });
  await expect(rejected).rejects.toMatchObject({ status: 400, param: 'temperature' });
  expect(await ask()).toContain('high');
});

test.each<Behaviour>([() => ({ kind: 'reset' }), () => ({ kind: 'text', text: 'whole', cut: true })])(
  'a dropped connection gives the client no reply (%#)',
  async (behaviour) => {
    const { ask } = await start(behaviour);
    await expect(ask()).rejects.toThrow(/connection|terminated/i);
  },
);

test('closing does not wait for a slow model', async () => {
  const { provider, ask } = await start(models.slow(3_600_000, models.competent));
  const asked = ask().catch((error) => error);
  await vi.waitFor(() => expect(provider.calls).toHaveLength(1), 10_000);
  await provider.close();
  expect(await asked).toBeInstanceOf(OpenAI.APIConnectionError);
  await vi.waitFor(() => expect(provider.calls[0]!.signal.aborted).toBe(true), 10_000);
});
