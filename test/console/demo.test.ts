import { expect, test } from 'vitest';
import { ADMIN_TOKEN, clientOf, eventually, scratchFolder } from '../support/gateway.ts';
import { launch } from '../support/process.ts';
import { button, downloadFrom, shows, useBrowser } from './browser.ts';

const open = useBrowser();

test('in the demo, a person finds why a model was halted, promotes it, resolves an item and makes it a fixture', async () => {
  const demo = launch(['demo'], { cwd: scratchFolder(), env: { PORT: '0', ADMIN_TOKEN } });
  const url = await eventually(() => /The demo is up at (\S+)/.exec(demo.output.stdout)![1]!, 90_000);
  const gateway = clientOf(url);
  const [halted] = Object.entries<any>((await gateway.state()).models).find(([, model]) => model.halted)!;
  const { halt, fixtures } = (await gateway.get(`/models/${halted}`)).body;
  const [miss] = halt.evidence;
  const page = await open(url);
  const dialog = page.getByRole('dialog');

  await page.getByRole('link', { name: 'See the evidence' }).click();
  const why = page.getByRole('region', { name: 'Why it was halted' });
  const { text } = fixtures.find(({ id }: any) => id === miss.fixture);
  for (const fact of [halt.reason, `Floor: ${miss.floor}`, 'Rated: low', JSON.parse(miss.reply).reason])
    await shows(why, fact);
  await shows(why.locator('.added').first(), /^\+[^+].*/m.exec(text)![0]);

  await page.getByRole('button', { name: new RegExp(`^${miss.fixture},.*below its floor`) }).click();
  await shows(dialog, 'Rated: low');
  await page.keyboard.press('Escape');
  await page.keyboard.press('ArrowLeft');
  await page.keyboard.press('Enter');
  await shows(dialog, `Rated: ${miss.floor}`);
  await page.keyboard.press('Escape');

  await button(page, 'Promote…').click();
  await shows(dialog, 'The evidence backs a promotion');
  await dialog.getByLabel('Reason').fill('The provider rolled back.');
  await button(dialog, 'Promote').click();
  await shows(page.locator('h1'), 'Active');
  expect((await gateway.state()).models[halted]).toMatchObject({ status: 'active', weight: 1 });

  const [item] = (await gateway.get('/queue')).body.items;
  await page.getByRole('link', { name: /^Queue/ }).click();
  await shows(page.getByRole('region', { name: 'Why it was held' }), 'The field severity is "warning"');
  expect(await page.getByRole('radio', { checked: true }).count()).toBe(0);
  await page.getByRole('radio', { name: 'high' }).check();
  await page.getByRole('textbox', { name: 'reason' }).fill('The id is spliced into the query.');
  await button(page, 'Resolve and make a fixture').click();
  await page.getByText('added as an advisory fixture').waitFor();
  expect((await gateway.get(`/queue/${item.id}`)).body).toMatchObject({
    status: 'resolved',
    answer: { severity: 'high', path: item.subject, reason: 'The id is spliced into the query.' },
  });

  await page.getByRole('link', { name: 'Fixtures' }).click();
  await button(page, 'Confirm…').click();
  await shows(dialog, 'it can halt every model');
  await shows(dialog, 'at least high');
  await button(dialog, 'Confirm').click();
  await page.getByText('Confirmed by').waitFor();
  expect(JSON.parse(await downloadFrom(page, 'Export'))).toMatchObject([{ floor: 'high' }]);

  await page.getByRole('link', { name: 'Overview' }).click();
  await page.getByRole('region', { name: 'Route trial' }).getByRole('link', { name: 'Report' }).click();
  await shows(page.getByRole('region', { name: 'What would enforcing have done?' }), 'would have held 7 of 140');
  const candidate = page.getByRole('region', { name: 'Is sim-small as good?' });
  await candidate.getByText('sim-small said low').first().click();
  await shows(candidate, 'nothing of concern');

  await page.getByRole('link', { name: 'Audit log' }).click();
  await shows(page.locator('main'), 'The provider rolled back.');

  await page.setViewportSize({ width: 360, height: 740 });
  const pages = {
    '': 'Lately',
    [`models/${halted}`]: 'Recall list',
    queue: 'oldest first',
    fixtures: 'Export',
    'report/trial': 'Recent examples',
  };
  for (const [path, sign] of Object.entries(pages)) {
    await page.goto(`${url}/console#/${path}`);
    await shows(page.locator('main'), sign);
    expect(await page.evaluate('document.documentElement.scrollWidth'), path).toBe(360);
  }
}, 180_000);
