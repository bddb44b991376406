import { once } from 'node:events';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { startRedis } from '../support/redis.ts';
import { button, gatewayWithConsole, MODEL, shows, signIn, useBrowser } from './browser.ts';

const open = useBrowser();

test('the page may not be framed, and may run only its own script', async () => {
  const gateway = await gatewayWithConsole();
  const { headers, text } = await gateway.send('GET', '/console');
  const policy = headers.get('content-security-policy')!;
  for (const rule of ["default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"])
    expect(policy.split('; ')).toContain(rule);
  expect(text).not.toContain(MODEL);
});

test('a wrong token and an expired one each say so, and an answer outlasts the new sign-in', async () => {
  const gateway = await gatewayWithConsole();
  await gateway.hold();
  const page = await open(gateway.url, '/console#/queue', { token: 'a-wrong-token' });
  await shows(page.getByRole('alert'), 'not an admin token');
  await signIn(page);
  await page.getByRole('textbox', { name: 'reason' }).fill('Half a thought');
  // The token and the unsent answer, and both only in this tab.
  expect(await page.evaluate('[sessionStorage.length, localStorage.length, document.cookie]')).toEqual([2, 0, '']);

  await gateway.reload({ auth: { admins: { 'on-call': 'the-rotated-admin-token' } } });
  await page.getByText('no longer accepts your token').waitFor();
  await signIn(page, 'the-rotated-admin-token');
  expect(await page.getByRole('textbox', { name: 'reason' }).inputValue()).toBe('Half a thought');

  await button(page, 'Sign out').click();
  expect(await page.evaluate('sessionStorage.length')).toBe(0);
});

test("under a proxy's prefix every request stays there, and an outage loses nothing that was typed", async () => {
  const gateway = await gatewayWithConsole();
  let up = true;
  const proxy = createServer((from, to) => {
    if (!up) return void to.writeHead(502).end('<h1>Bad gateway</h1>');
    const { method, headers, url } = from;
    const onward = request(gateway.url + url!.replace('/ops/gate', ''), { method, headers }, (answer) =>
      answer.pipe(to.writeHead(answer.statusCode!, answer.headers)),
    );
    from.pipe(onward.on('error', () => to.destroy()));
  }).listen(0, '127.0.0.1');
  await once(proxy, 'listening');
  onTestFinished(() => void proxy.close());

  const base = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}/ops/gate`;
  const page = await open(base, `/console/#/models/${MODEL}`);
  await button(page, 'Halt…').click();
  await page.keyboard.type('Odd replies');
  up = false;
  await page.getByText('may be out of date').first().waitFor();
  up = true;
  await page.getByText('may be out of date').first().waitFor({ state: 'detached' });
  await page.keyboard.type(' since noon');
  await page.keyboard.press('Enter');
  await shows(page.getByRole('region', { name: 'Why it was halted' }), 'Odd replies since noon');
});

test("a store's warning is shown, and with the store down a person can still sign in and see that", async () => {
  const redis = await startRedis({ settings: { appendonly: 'no' } });
  onTestFinished(() => redis.stop());
  const gateway = await gatewayWithConsole({ store: { redis: redis.url } });
  const page = await open(gateway.url);
  await shows(page.locator('main'), (await gateway.state()).store.warnings[0]);

  await redis.kill();
  await button(page, 'Sign out').click();
  await signIn(page);
  await shows(page.getByRole('banner'), 'Down');
  expect(await page.getByRole('table').count()).toBe(0);
  await redis.restart();
});
