import { expect, test } from 'vitest';
import { competent, downgrading, slow } from '../../src/demo/behaviours.ts';
import { cannotAvoidLetter } from '../support/behaviours.ts';
import { button, downloadFrom, gatewayWithConsole, MODEL, shows, useBrowser } from './browser.ts';

const open = useBrowser();
const modelPage = `/console#/models/${encodeURIComponent(MODEL)}`;

test('a promotion against the evidence needs a reason and a separate choice to force it', async () => {
  const gateway = await gatewayWithConsole({}, downgrading);
  const page = await open(gateway.url, modelPage);
  await shows(page.locator('main'), 'No other model can serve the route review');
  await button(page, 'Promote…').click();
  const dialog = page.getByRole('dialog');
  await shows(dialog, 'The evidence does not back a promotion');
  expect(await button(dialog, 'Promote').isDisabled()).toBe(true);

  await dialog.getByLabel('Force it').check();
  await button(dialog, 'Promote by force').click();
  expect((await gateway.state()).models[MODEL].status).toBe('halted');
  await dialog.getByLabel('Reason').fill('The floor is wrong.');
  await button(dialog, 'Promote by force').click();
  await shows(page.locator('h1'), 'Active');
  expect((await gateway.get('/audit')).body.items[0]).toMatchObject({ action: 'force_promote' });
});

test('a run started from the promotion dialog shows its progress, and a clean one lifts the objection', async () => {
  const gateway = await gatewayWithConsole({}, downgrading);
  const page = await open(gateway.url, modelPage);
  await button(page, 'Promote…').click();
  const dialog = page.getByRole('dialog');
  await dialog.getByLabel('Reason').fill('Rolled back.');
  gateway.provider.set(MODEL, slow(300));
  await button(dialog, 'Run the canary now').click();
  await shows(page.locator('main'), 'of 15 (by hand)');
  gateway.provider.set(MODEL, competent);
  await shows(dialog, 'The evidence backs a promotion');
  expect(await dialog.getByLabel('Reason').inputValue()).toBe('Rolled back.');
});

test('the overview says why a model is not eligible, and why its probe failed', async () => {
  const gateway = await gatewayWithConsole(
    { routes: { review: { models: [MODEL], job: 'rewrite' } } },
    cannotAvoidLetter,
  );
  const page = await open(gateway.url);
  await shows(page.getByRole('region', { name: 'Route review' }), 'Not eligible (not fit for rewrite');
  const { reason } = (await gateway.state()).models[MODEL].probeReport.results.negative;
  await shows(page.getByRole('region', { name: 'Probes' }), reason);
});

test('a recall list of 100,000 rows is paged, searched and downloaded whole, and says that it was cut short', async () => {
  const gateway = await gatewayWithConsole({ limits: { ledger: 101_000 } });
  const { ledger, registry } = gateway.app;
  const { endpoint } = registry.upstreams.get(MODEL)!;
  for (let n = 0; n < 102_000; n++)
    ledger.record(endpoint, [Date.now(), `req_${n}`, 'bot', 'review', MODEL, 'low', `src/file-${n}.ts`]);
  await ledger.flush();
  await gateway.post('/halt', { model: MODEL, reason: 'A drill.' });
  const { items } = (await gateway.get(`/models/${MODEL}/recall`)).body;
  expect(items.length).toBeGreaterThanOrEqual(100_000);

  const page = await open(gateway.url, modelPage);
  const recall = page.getByRole('region', { name: 'Recall list' });
  await shows(recall, 'This list is cut short');
  expect(await recall.getByRole('row').count()).toBe(11);
  await recall.getByRole('searchbox').fill('FILE-99999.');
  await shows(recall, 'req_99999');
  expect((await downloadFrom(page, 'Download 1 match')).trimEnd().split('\r\n')).toHaveLength(2);
  await recall.getByRole('searchbox').clear();
  expect((await downloadFrom(page, 'Download CSV')).trimEnd().split('\r\n')).toHaveLength(items.length + 1);
});

test('a capture is ordered, becomes a fixture that can be read, and is removed', async () => {
  const gateway = await gatewayWithConsole();
  const page = await open(gateway.url, '/console#/fixtures');
  const dialog = page.getByRole('dialog');
  await button(page, 'Capture a request…').click();
  await dialog.getByLabel('Text in the request').fill('req.query.id');
  await dialog.getByLabel('high').check();
  await button(dialog, 'Capture').click();
  await shows(page.getByRole('region', { name: 'Waiting captures' }), 'at least high');

  await gateway.chat();
  await page.getByRole('link', { name: 'req.query.id' }).click();
  await shows(dialog, 'SELECT * FROM users');
  await page.keyboard.press('Escape');
  await button(page, 'Remove…').click();
  await button(dialog, 'Remove').click();
  await page.getByText('No fixture has been added').waitFor();
});
