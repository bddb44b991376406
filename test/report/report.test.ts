import { expect, test } from 'vitest';
import { competent, offContract, reviewing } from '../../src/demo/behaviours.ts';
import { operatorOf } from '../cli/shell.ts';
import { eventually, SQL_INJECTION, startGateway, uniqueRequest } from '../support/gateway.ts';

const DAY_MS = 86_400_000;
const route = { models: ['a'], fixtures: 'none', mode: 'observe', shadow: { models: ['b'] } };
const settings = { routes: { review: route }, canary: { probes: 'off' } };
const reportOf = async (gateway: { get(path: string): Promise<any> }, query = '') =>
  (await gateway.get(`/routes/review/report${query}`)).body;

test.each(['embedded', 'redis'] as const)('replicas share a report, and a restart keeps it (%s)', async (store) => {
  const first = await startGateway({ a: offContract, b: competent }, { store, settings, settle: false });
  const second = await first.replica();
  for (const gateway of [first, second]) {
    await gateway.chat();
    await eventually(async () => expect((await reportOf(gateway)).shadow.b.asked).toBeGreaterThan(0));
    await gateway.close();
  }
  const third = await first.replica();
  await third.chat();
  const report = await reportOf(third);
  expect(report).toMatchObject({ requests: 3, held: 3, codes: { 'enum:severity': 3 } });
  expect(report.examples).toHaveLength(3);
});

test('counts leave the period, and those under another contract or candidate are left out', async () => {
  const gateway = await startGateway({ a: offContract, b: competent }, { settings, settle: false });
  await gateway.chat();
  await eventually(async () => expect((await reportOf(gateway)).shadow.b.asked).toBe(1));
  await gateway.reload({ ...settings, models: { b: { params: { seed: 1 } } } });
  expect(await reportOf(gateway)).toMatchObject({ requests: 1, shadow: { b: { asked: 0 } } });
  await gateway.reload({ ...settings, routes: { review: { ...route, contract: 'gito' } } });
  expect(await reportOf(gateway)).toMatchObject({ requests: 0, earlier: 1, examples: [] });
  await gateway.reload(settings);

  gateway.advance(8 * DAY_MS);
  expect(await reportOf(gateway)).toMatchObject({ requests: 0, enoughData: false, examples: [] });
  expect(await reportOf(gateway, '?hours=336')).toMatchObject({ requests: 1, examples: [{ model: 'a' }] });
  const { reports, store, config } = gateway.service.app;
  await reports.flush();
  const stored = () => Promise.all([store.count('report-hours:review'), store.count('report-examples')]);
  expect(await stored()).toEqual([1, 1]);
  gateway.advance(7 * DAY_MS);
  await reports.expire(config.routes.keys());
  expect(await stored()).toEqual([0, 0]);
});

test('a viewer reads the counts and sentences, and nothing that a client or a model wrote', async () => {
  const leaky = reviewing((sound) => JSON.stringify({ ...sound, severity: 'SECRETWORD', SECRETKEY: 1 }));
  const auth = { admins: { 'on-call': 'admin-token-for-tests', eyes: { token: 'viewer-token', role: 'viewer' } } };
  const gateway = await startGateway({ a: leaky, b: leaky }, { settings: { ...settings, auth }, settle: false });
  await gateway.chat(uniqueRequest(`${SQL_INJECTION} // SECRETPROMPT`), { 'x-canarygate-ref': 'SECRETREF' });
  await eventually(async () => expect((await reportOf(gateway)).shadow.b.asked).toBe(1));
  const whole = await reportOf(gateway);
  expect(whole.codes).toEqual({ 'enum:severity': 1, 'extra:SECRETKEY': 1 });
  expect(whole.examples).toMatchObject([{ reply: expect.stringContaining('SECRETWORD'), ref: 'SECRETREF' }]);
  expect(JSON.stringify(whole)).not.toContain('SECRETPROMPT');

  const seen = await gateway.send('GET', '/admin/routes/review/report', undefined, {
    authorization: 'Bearer viewer-token',
  });
  expect(seen.text).not.toContain('SECRET');
  expect(seen.body).toMatchObject({ held: 1, summary: whole.summary, codes: { 'enum:severity': 1, 'extra:*': 1 } });
  expect(seen.body.shadow.b).toMatchObject({ verdict: 'too_little_data', summary: whole.shadow.b.summary });
});

test('the command answers both questions, and shows control characters as text', async () => {
  const gateway = await startGateway({ a: () => 'Fine.\u001b[2J', b: competent }, { settings, settle: false });
  await gateway.chat();
  const cli = operatorOf(gateway.url);
  const [state, shown, refused] = await Promise.all([
    cli('state'),
    cli('report', 'review', '--since', '1D'),
    cli('report', 'review', '--since', '15d'),
  ]);
  expect(shown.stdout).toMatch(/would have held 1 of 1 request.*too little data.*Fine\.\\u001b.*Is b as good\?/s);
  expect(state.stdout).toMatch(/only observes.*never delivered: b.*canarygate report review/s);
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('up to 14d') });
});

test('a route with no contract can have no report, mode or shadow', async () => {
  const plain = { models: ['a'], contract: 'none' };
  const gateway = await startGateway({ a: competent }, { settings: { routes: { review: plain } }, settle: false });
  expect((await reportOf(gateway)).error.code).toBe('no_contract');
  const mistakes = { mode: 'observe', shadow: { models: ['a'] } };
  await expect(gateway.reload({ routes: { review: { ...plain, ...mistakes } } })).rejects.toThrow(
    /shadow: .*mode: |mode: .*shadow: /s,
  );
  const tenth = { models: ['a'], shadow: { models: ['a'], sample: 10 } };
  await expect(gateway.reload({ routes: { review: tenth } })).rejects.toThrow('0.1 for a tenth');
});
