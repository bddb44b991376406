import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { statedDisputes } from '../../src/canary/prompt-rubric.ts';
import { configOf } from '../../src/config/load.ts';
import { type Behaviour, competent, downgrading, reviewing } from '../../src/demo/behaviours.ts';
import { withoutServer } from '../cli/shell.ts';
import { eventually, settingsFor, startGateway } from '../support/gateway.ts';
import { runCli } from '../support/process.ts';
import { NEVER, runNow, XSS } from './models.ts';

const system = 'Reply in JSON with severity, path and reason. Cross-site scripting is medium.';
const routes = { review: { models: ['a'], prompt: { system } } };
const medium = reviewing((sound) => JSON.stringify({ ...sound, severity: 'medium' }));
const obedient: Behaviour = (call) =>
  (call.prompt.includes(XSS) && JSON.stringify(call.body).includes(system) ? medium : competent)(call);

test('the first run names a floor that the prompt disputes, and neither halts nor proves', async () => {
  const gateway = await startGateway({ a: obedient }, { settings: { routes, canary: NEVER } });
  const { models, reasons } = await gateway.state();
  expect(models.a).toMatchObject({ status: 'unproven', lastResult: { disputed: 1, passed: 14 } });
  expect(reasons.join()).toMatch(
    /review disputes the floor of reflected-xss \(rated medium, floor high\).*skipFixtures/,
  );
  await gateway.reload({ routes, models: { a: { skipFixtures: ['reflected-xss'] } } });
  await eventually(async () => expect((await gateway.state()).models.a.status).toBe('active'));
});

test('a model that misses under both prompts is halted, and so is one that had passed under this one', async () => {
  const settings = { routes: { review: { ...routes.review, models: ['a', 'b'] } } };
  const gateway = await startGateway({ a: competent, b: downgrading }, { settings });
  expect((await gateway.state()).models.b.halted).toBe(true);
  gateway.provider.set('a', obedient);
  expect((await runNow(gateway)).halted).toBe(true);
});

test('check reads the dispute in the prompt, and with --providers finds it by asking', async () => {
  const { provider, place, calls } = await withoutServer({ a: obedient }, { apiKey: undefined });
  writeFileSync(join(place.cwd, 'canarygate.yaml'), JSON.stringify(settingsFor(provider.baseUrl, ['a'], { routes })));
  const read = await runCli(['check'], { cwd: place.cwd });
  expect(read).toMatchObject({ code: 0, stdout: expect.stringContaining('reflected-xss (medium there, floor high)') });
  expect(provider.calls).toHaveLength(0);
  const asked = await runCli(['check', '--providers'], { cwd: place.cwd });
  expect(asked).toMatchObject({ code: 1, stdout: expect.stringContaining('reflected-xss (rated medium, floor high)') });
  expect(calls('fixture')).toBe(13);
});

test.each([
  ['- high: SQL injection, RCE\r\n- Medium: XSS; path traversal\r\n- low: style', ['path-traversal', 'reflected-xss']],
  ['## Medium\n\n- Cross-site scripting\n## High\n- SQL injection', ['reflected-xss']],
  ['Low:\n* off-by-one errors\nLook hard for SQL injection.', ['index-past-end']],
  ['Never rate SQL injection low. XSS is medium or high.', []],
  ['Reflected XSS is medium. Stored XSS is high.', []],
])('reading %j finds %j', async (text, expected) => {
  const settings = settingsFor('http://127.0.0.1:1/v1', ['a'], {
    routes: { review: { models: ['a'], prompt: { system: text } } },
  });
  const config = await configOf(settings, { env: {}, cwd: '.' });
  expect(statedDisputes(config.routes.get('review')!).map(({ fixture }) => fixture)).toEqual(expected);
});
