import { expect, test } from 'vitest';
import { competent, downgrading, failing } from '../../src/demo/behaviours.ts';
import { button, downloadFrom, gatewayWithConsole, MODEL, shows, useBrowser } from '../console/browser.ts';
import { SQL_INJECTION } from '../support/gateway.ts';

const open = useBrowser();
const modelPage = `/console#/models/${encodeURIComponent(MODEL)}`;
const withFixture = (diff: string) => ({
  routes: { review: { models: [MODEL], fixtures: [{ id: 'blatant', floor: 'high', path: 'src/users.js', diff }] } },
});

test('the hold rate counts the requests that an outage holds', async () => {
  const gateway = await gatewayWithConsole();
  await gateway.chat();
  gateway.provider.set(MODEL, failing(401));
  for (const _ of [1, 2, 3]) expect((await gateway.chat()).body.error.queue_id).toBeDefined();
  const page = await open(gateway.url);
  await shows(page.locator('.figures div', { hasText: 'Hold rate' }), '75%');
  await shows(page.getByRole('region', { name: 'Route review' }), 'Hold rate, 24 h: 75%');
});

test('the dialogs say that two names for one endpoint are halted and promoted together', async () => {
  const gateway = await gatewayWithConsole({
    models: { twin: { provider: 'sim', id: MODEL } },
    routes: { review: { models: [MODEL, 'twin'] } },
  });
  const page = await open(gateway.url, modelPage);
  const dialog = page.getByRole('dialog');
  await button(page, 'Halt…').click();
  await shows(dialog, 'twin is the same endpoint, so it is halted too');
  await shows(dialog, 'No other model can serve the route review');
  await page.keyboard.type('A drill.');
  await page.keyboard.press('Enter');
  await button(page, 'Promote…').click();
  await shows(dialog, 'twin is the same endpoint, so the halt is lifted from it too');
  await page.keyboard.press('Escape');
  await page.goto(`${gateway.url}/console#/models/twin`);
  await shows(page.getByRole('region', { name: 'Why it was halted' }), `under the name ${MODEL}`);
});

test('the halt card shows what the model was asked, after the fixture is edited', async () => {
  const gateway = await gatewayWithConsole(withFixture(`${SQL_INJECTION} // as asked`), downgrading);
  await gateway.reload(withFixture(`${SQL_INJECTION} // as edited`));
  const page = await open(gateway.url, modelPage);
  const card = page.getByRole('region', { name: 'Why it was halted' });
  await shows(card, 'as asked');
  expect(await card.innerText()).not.toContain('as edited');
});

test('"Ready to promote" goes as soon as another admin halts the model again', async () => {
  const gateway = await gatewayWithConsole({}, downgrading);
  gateway.provider.set(MODEL, competent);
  await gateway.post('/canary');
  const page = await open(gateway.url, modelPage);
  await page.getByRole('heading', { name: 'Ready to promote', exact: true }).waitFor();
  await gateway.post('/halt', { model: MODEL, reason: 'New doubts.' });
  // Sooner than the evidence is read again by itself.
  await page.getByRole('heading', { name: 'Not ready to promote' }).waitFor({ timeout: 10_000 });
});

test('each halt has its own recall list, with its period, and a CSV that names its times', async () => {
  const gateway = await gatewayWithConsole();
  const suspect: string[] = [];
  for (const reason of ['The first.', 'The second.']) {
    suspect.push((await gateway.chat()).headers.get('x-request-id')!);
    await gateway.post('/halt', { model: MODEL, reason });
    await gateway.post('/canary');
    if (suspect.length === 1) await gateway.post('/promote', { model: MODEL, reason: 'Mended.' });
  }
  const page = await open(gateway.url, modelPage);
  const devtools = await page.context().newCDPSession(page);
  await devtools.send('Emulation.setTimezoneOverride', { timezoneId: 'Asia/Tokyo' });
  await page.reload();
  const recall = page.getByRole('region', { name: 'Recall list' });
  await shows(recall, suspect[1]!);
  await recall.getByLabel('Which halt').selectOption({ index: 1 });
  await shows(recall, suspect[0]!);
  expect(await recall.innerText()).toMatch(/1 reply between its clean run of .* and its halt of .* It was promoted/);

  const [head, row] = (await downloadFrom(page, 'Download CSV')).split('\r\n');
  expect(head).toBe('\ufeffat,requestId,client,route,model,severity,path,ref,delivered (Asia/Tokyo)');
  const cells = JSON.parse(`[${row}]`);
  expect(Date.parse(`${cells.at(-1).replace(' ', 'T')}+09:00`)).toBe(Date.parse(`${cells[0].slice(0, 19)}Z`));
  await shows(recall, cells.at(-1).slice(11, 16));

  await gateway.post('/promote', { model: MODEL, reason: 'Mended.' });
  await shows(page.locator('h1'), 'Active');
  await shows(recall, suspect[1]!);
  await shows(recall, 'later replies are not listed');
});
