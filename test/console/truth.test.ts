import { once } from 'node:events';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { competent } from '../../src/demo/behaviours.ts';
import { operatorOf } from '../cli/shell.ts';
import { eventually, SQL_INJECTION } from '../support/gateway.ts';
import { freshStoreConfig } from '../support/stores.ts';
import { button, gatewayWithConsole, MODEL, shows, useBrowser } from './browser.ts';

const open = useBrowser();
const diffOf = (name: string) => SQL_INJECTION.replace('src/users.js', name);

test('an answer whose model was halted is shown as withdrawn in the API, the command line and the console', async () => {
  const gateway = await gatewayWithConsole();
  const id = await gateway.hold();
  expect((await gateway.post(`/queue/${id}/retry`)).body).not.toHaveProperty('withdrawn');
  await gateway.post('/halt', { model: MODEL, reason: 'It drifted.' });
  await gateway.post('/promote', { model: MODEL, reason: 'It is mended.', force: true });
  expect((await gateway.item(id)).withdrawn).toBe('model_halted');
  const cli = operatorOf(gateway.url);
  expect((await cli('queue', 'show', id)).stdout).toContain('Withdrawn answer');
  expect((await cli('queue', 'list', '--status', 'resolved')).stdout).toContain('(answer withdrawn)');

  const page = await open(gateway.url, '/console#/queue');
  await page.getByLabel('Status').selectOption('resolved');
  await shows(page.getByRole('list', { name: 'Items' }), 'Answer withdrawn');
  await shows(page.getByRole('article'), 'This answer is withdrawn');
  expect(await button(page, 'Make a fixture').count()).toBe(0);
});

test('an answer that the contract no longer takes is withdrawn too', async () => {
  const gateway = await gatewayWithConsole();
  const id = await gateway.hold();
  await gateway.post(`/queue/${id}/retry`);
  await gateway.reload({ routes: { review: { models: [MODEL], contract: 'gito', fixtures: 'none' } } });
  expect((await gateway.item(id)).withdrawn).toBe('contract_changed');
});

test('"cannot be reached" goes by itself when the gateway is back', async () => {
  const gateway = await gatewayWithConsole();
  const id = await gateway.hold();
  const page = await open(gateway.url, `/console#/queue/${id}`);
  await page.getByRole('textbox', { name: 'reason' }).fill('Typed before the outage.');
  await page.context().setOffline(true);
  await button(page, 'Retry').click();
  await page.getByText('No contact').waitFor();
  await page.context().setOffline(false);
  await eventually(async () => expect(await page.locator('body').innerText()).not.toMatch(/be reached|No contact/));
  await shows(page.getByRole('alert'), 'did not answer, so this may not have been done');
  expect(await page.getByRole('textbox', { name: 'reason' }).inputValue()).toBe('Typed before the outage.');
});

test('a part that is read only once is read again by itself after a failure', async () => {
  const gateway = await gatewayWithConsole();
  await gateway.post('/halt', { model: MODEL, reason: 'It drifted.' });
  const page = await open(gateway.url);
  const recall = (url: URL) => url.pathname.endsWith('/recall');
  await page.route(recall, (route) => route.abort());
  await page.getByRole('link', { name: MODEL }).first().click();
  const failure = page.getByText('cannot be reached');
  await failure.waitFor();
  await page.unroute(recall);
  await failure.waitFor({ state: 'detached' });
});

test('a closed item whose request was removed to make room says so', async () => {
  const gateway = await gatewayWithConsole({ limits: { queueBytes: 100_000 } });
  const large = (name: string) => `${diffOf(name)}\n+ // ${'x'.repeat(60_000)}`;
  const id = await gateway.hold(large('a.js'));
  const answer = { severity: 'high', path: 'a.js', reason: 'The id goes into the query.' };
  await gateway.post(`/queue/${id}/resolve`, { answer });
  await gateway.hold(large('b.js'));
  expect(await gateway.item(id)).not.toHaveProperty('withdrawn');
  expect((await gateway.post(`/queue/${id}/fixture`)).body.error.code).toBe('request_removed');
  expect((await operatorOf(gateway.url)('queue', 'show', id)).stdout).toContain('removed to make room');
  const page = await open(gateway.url, `/console#/queue/${id}`);
  for (const text of ['removed to make room', answer.reason]) await shows(page.getByRole('article'), text);
});

test('paging and the selection follow items that close underneath them', async () => {
  const gateway = await gatewayWithConsole();
  const ids: string[] = [];
  for (let n = 0; n < 52; n++) ids.push(await gateway.hold(diffOf(`f${n}.js`)));
  const page = await open(gateway.url, `/console#/queue/${ids[49]}`);
  const [list, subject] = [page.getByRole('list', { name: 'Items' }), page.locator('h2.subject')];
  await list.getByLabel('Select f0.js').check();
  for (const [key, name] of [
    ['j', 'f50.js'],
    ['k', 'f49.js'],
    ['j', 'f50.js'],
  ] as const) {
    await page.keyboard.press(key);
    await shows(subject, name);
  }
  await page.keyboard.press('X');
  await page.getByText('3 selected').waitFor();
  await gateway.post('/queue/bulk', { action: 'dismiss', ids: ids.slice(50) });
  await shows(list, 'f0.js');
  await page.getByText('1 selected').waitFor();
  await shows(subject, 'Dismissed');
  expect(await button(page, 'Next').count()).toBe(0);

  await page.getByLabel('Held because').selectOption('unreachable');
  await page.getByText('No item matches').waitFor();
  await page.getByLabel('Held because').selectOption('violation');
  await page.getByText('50 items').waitFor();
});

test('the console works behind two replicas that answer in turn', async () => {
  const store = await freshStoreConfig('redis');
  onTestFinished(() => store.stop());
  const gateway = await gatewayWithConsole({}, competent, store.config);
  const replicas = [gateway.url, await gateway.replica()];
  let turn = 0;
  const balancer = createServer((incoming, outgoing) => {
    const { method, headers, url } = incoming;
    const forwarded = request(`${replicas[turn++ % 2]}${url}`, { method, headers, agent: false }, (answer) =>
      answer.pipe(outgoing.writeHead(answer.statusCode!, answer.headers)),
    );
    incoming.pipe(forwarded.on('error', () => outgoing.destroy()));
  }).listen(0, '127.0.0.1');
  await once(balancer, 'listening');
  onTestFinished(() => void balancer.close().closeAllConnections());
  const ids = [await gateway.hold(diffOf('a.js')), await gateway.hold(diffOf('b.js'))];
  const page = await open(`http://127.0.0.1:${(balancer.address() as AddressInfo).port}`, '/console#/queue');

  await page.getByRole('radio', { name: 'high' }).check();
  await page.getByRole('textbox', { name: 'reason' }).fill('The id goes into the query.');
  await button(page, 'Resolve and make a fixture').click();
  await shows(page.locator('h2.subject'), 'b.js');
  await button(page, 'Retry').click();
  await page.getByText('The queue is clear').waitFor();
  expect(await Promise.all(ids.map(gateway.item))).toMatchObject([{ answeredBy: 'manual' }, { answeredBy: MODEL }]);

  await page.getByRole('link', { name: 'Fixtures' }).click();
  await button(page, 'Confirm…').click();
  await button(page, 'Run the canary now').click();
  await shows(page.getByRole('dialog'), 'Passed');
  await button(page, 'Confirm').click();
  await page.getByText('Confirmed by on-call').waitFor();

  await gateway.post('/halt', { model: MODEL, reason: 'It drifted.' });
  await page.getByRole('link', { name: 'Overview' }).click();
  await page.getByRole('link', { name: MODEL }).first().click();
  await shows(page.locator('main'), 'It drifted.');
  await page
    .getByRole('button', { name: /^Promote/ })
    .first()
    .click();
  await page
    .getByRole('dialog')
    .getByLabel(/^Reason/)
    .fill('It is mended.');
  await page.getByRole('dialog').getByLabel(/Force/).check();
  await page.getByRole('dialog').locator('[type=submit]').click();
  await shows(page.locator('h1'), 'Active');
  expect(await page.getByRole('alert').count()).toBe(0);
});
