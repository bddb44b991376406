import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { configOf } from '../../src/config/load.ts';
import { reviewing } from '../../src/demo/behaviours.ts';
import { startSimulatedProvider } from '../../src/demo/provider.ts';
import type { listen } from '../../src/http/listen.ts';
import { silentLog } from '../../src/telemetry/log.ts';
import { button, shows, useBrowser } from '../console/browser.ts';
import { clientOf, scratchFolder, settingsFor } from '../support/gateway.ts';
import { honest, suspendQuickly } from './live.ts';

const open = useBrowser();
const MARKUP = '<img src=x onerror=alert(1)> looks fine';

test("a suspended model's page plots it against its peers, shows pairs as text, and backs a promotion with the sample", async () => {
  const built: { listen: typeof listen } = await import(join(process.env.CANARYGATE_TEST_BUILD!, 'http/listen.js'));
  const provider = await startSimulatedProvider({ a: honest, b: honest, c: honest });
  const auth = { admins: { 'on-call': 'operator-token-1', wall: { token: 'viewer-token-1', role: 'viewer' } } };
  const settings = settingsFor(provider.baseUrl, ['a', 'b', 'c'], { log: { level: 'silent' }, auth });
  const config = await configOf(settings, { env: {}, cwd: scratchFolder() });
  const running = await built.listen(config, { log: silentLog, now: Date.now, random: Math.random });
  onTestFinished(() => provider.close().then(() => running.close()));
  const gateway = { ...clientOf(running.url), provider, service: running.service };
  await gateway.settled();
  const bugs = await suspendQuickly(
    gateway,
    reviewing((sound, { kind }) =>
      JSON.stringify(kind === 'live' ? { ...sound, severity: 'low', reason: MARKUP } : sound),
    ),
  );

  const page = await open(gateway.url, '/console#/models/a', { token: 'operator-token-1' });
  const region = (name: string) => page.getByRole('region', { name });
  await shows(page.locator('h1'), 'Suspended');
  await shows(region('Why it was suspended from review'), 'The sample does not back a promotion');
  await shows(region('Against its peers on review'), 'its peers, lately 100%');
  const heights = async (line: string) =>
    (await page.locator(`polyline.${line}`).getAttribute('points'))!
      .split(' ')
      .map((point) => Number(point.split(',')[1]));
  expect((await heights('own')).at(-1)).toBeGreaterThan(50);
  expect(new Set(await heights('others'))).toEqual(new Set([0]));
  await shows(region('Side by side'), MARKUP);
  await shows(region('Side by side'), '"severity":"high"');
  await shows(region('Recall list'), 'before its fall, and its suspension');

  const viewer = await open(gateway.url, '/console#/models/a', { token: 'viewer-token-1' });
  await shows(viewer.locator('main'), 'replies were rated medium or above');
  expect(await viewer.locator('main').innerText()).not.toMatch(/Side by side|\(hidden\)/);
  const asViewer = { authorization: 'Bearer viewer-token-1' };
  expect((await gateway.send('GET', '/admin/models/a/pairs', undefined, asViewer)).status).toBe(403);

  provider.set('a', honest);
  for (let sent = 0; sent < 35; sent++) await bugs.send(gateway);
  await button(page, 'Promote…').click();
  const dialog = page.getByRole('dialog');
  await shows(dialog, 'The evidence backs a promotion');
  await dialog.getByLabel('Reason').fill('The provider rolled back.');
  await button(dialog, 'Promote').click();
  await shows(page.locator('h1'), 'Active');
});
