import { expect, test } from 'vitest';
import { competent, offContract } from '../../src/demo/behaviours.ts';
import { ADMIN_TOKEN, SQL_INJECTION } from '../support/gateway.ts';
import { button, downloadFrom, gatewayWithConsole, MODEL, shows, useBrowser } from './browser.ts';

const open = useBrowser();
const diffOf = (name: string) => SQL_INJECTION.replace('src/users.js', name);

test('HTML, terminal escapes and reordering marks in a diff or a reply show as text', async () => {
  const gateway = await gatewayWithConsole();
  const markup = '<img src="x" onerror="document.title=1"><script>document.title=1</script>';
  const text = `${markup}\u001b[31mred\u202e`;
  await gateway.hold(`file: <b>bold</b>.js\n\n+ ${text}`, text);
  const page = await open(gateway.url, '/console#/queue');
  for (const name of ['Request', 'Why it was held'])
    await shows(page.getByRole('region', { name }), `${markup}␛[31mred⟨U+202E⟩`);
  await shows(page.getByRole('list', { name: 'Items' }), '<b>bold</b>.js');
  expect(await page.locator('main :is(img, script, b)').count()).toBe(0);
});

test('a request of 1 MB is shown a part at a time, and can be downloaded whole', async () => {
  const gateway = await gatewayWithConsole();
  const diff = `file: big.js\n${Array.from({ length: 50_000 }, (_, n) => `+ const line${n} = 1;`).join('\n')}`;
  await gateway.hold(diff);
  const page = await open(gateway.url, '/console#/queue');
  const request = page.getByRole('region', { name: 'Request' });
  await shows(request, 'Part 1 of 51');
  await button(request, 'Next').click();
  await shows(request.locator('.added').first(), 'line999 ');
  expect((await downloadFrom(page, 'Download all')) === diff).toBe(true);
});

test('the queue is cleared by keyboard alone', async () => {
  const gateway = await gatewayWithConsole();
  const ids: string[] = [];
  for (const name of ['a.js', 'b.js', 'c.js']) ids.push(await gateway.hold(diffOf(name)));
  const page = await open(gateway.url, '/console#/queue');
  const press = async (...keys: string[]) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  const on = (name: string) => shows(page.locator('h2.subject'), name);

  await on('a.js');
  await press('?');
  await shows(page.getByRole('dialog'), 'Next item');
  await press('Escape', 'a', 'ArrowRight', 'ArrowRight', 'Tab', 'Tab');
  await page.keyboard.type('jkdrx? are only letters here');
  await press('Escape', 'j');
  await on('b.js');
  await press('k');
  await on('a.js');
  await press('Control+Enter');
  await on('b.js');
  await press('d');
  await page.keyboard.type('A duplicate');
  await press('Enter');
  await on('c.js');
  await press('r');
  await page.getByText('The queue is clear').waitFor();
  expect(await Promise.all(ids.map(gateway.item))).toMatchObject([
    { status: 'resolved', answer: { severity: 'high', path: 'a.js', reason: 'jkdrx? are only letters here' } },
    { status: 'dismissed', note: 'A duplicate' },
    { status: 'resolved', answeredBy: MODEL },
  ]);

  await page.getByLabel('Status').selectOption('resolved');
  await on('c.js');
  await press('f');
  await page.getByRole('link', { name: 'See its fixture' }).waitFor();
});

test('bulk actions report what they could not do, and reach past the page', async () => {
  const gateway = await gatewayWithConsole();
  for (let n = 0; n < 55; n++) await gateway.hold(diffOf(`f${n}.js`));
  const page = await open(gateway.url, '/console#/queue');
  const list = page.getByRole('list', { name: 'Items' });
  await button(page, 'Next').click();
  await shows(list, 'f54.js');
  await button(page, 'Previous').click();
  await shows(list, 'f0.js');

  await list.getByLabel('Select f0.js').check();
  await list.getByLabel('Select f1.js').check();
  gateway.provider.set(MODEL, (call) => (call.prompt.includes('f1.js') ? offContract : competent)(call));
  await page.keyboard.press('r');
  await page.keyboard.press('Enter');
  await shows(page.getByRole('alert'), 'did not work for 1 item');
  await shows(page.getByRole('region', { name: 'Selection' }), '1 selected');

  await button(page, 'Select all 54').click();
  await page.getByText('54 selected').waitFor();
  await page.keyboard.press('d');
  await button(page.getByRole('dialog'), 'Dismiss').click();
  await page.getByText('The queue is clear').waitFor();
  expect((await gateway.get('/queue?status=dismissed')).body.total).toBe(54);
});

test("when a colleague is first, the page shows their answer beside the person's own", async () => {
  const admins = { 'on-call': ADMIN_TOKEN, mornings: 'the-morning-admin-token' };
  const gateway = await gatewayWithConsole({ auth: { admins } });
  const id = await gateway.hold();
  const page = await open(gateway.url, '/console#/queue', { token: admins.mornings });
  await page.getByRole('radio', { name: 'medium' }).check();
  await page.getByRole('textbox', { name: 'reason' }).fill('Mine, typed slowly.');
  const answer = { severity: 'high', path: 'src/users.js', reason: 'Theirs, which came first.' };
  await gateway.post(`/queue/${id}/resolve`, { answer });
  await page.getByText('The queue is clear').waitFor();

  await button(page, 'Resolve').click();
  await shows(page.getByRole('alert'), 'on-call resolved this item first');
  for (const reason of [answer.reason, 'Mine, typed slowly.']) await shows(page.getByRole('article'), reason);
  expect((await gateway.item(id)).answer).toEqual(answer);
});
