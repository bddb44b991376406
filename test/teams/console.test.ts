import { expect, test } from 'vitest';
import { competent } from '../../src/demo/behaviours.ts';
import { downloadFrom, gatewayWithConsole, MODEL, shows, useBrowser } from '../console/browser.ts';
import { eventually, uniqueRequest } from '../support/gateway.ts';
import { admins, bearer, TOKENS } from './team.ts';

const open = useBrowser();

test('the console shows each role only what it may do, and refs as text', async () => {
  const gateway = await gatewayWithConsole({
    auth: { admins, clients: { search: { key: 'key', budget: { amount: 50, per: 'month' } } } },
    models: { [MODEL]: { price: { input: 1000, output: 0 } } },
  });
  const ask = (ref: string) => gateway.chat(uniqueRequest(), { ...bearer('key'), 'x-canarygate-ref': ref });
  const markup = '=1+1 <img src=x> pull/7';
  await ask(markup);
  gateway.provider.set(MODEL, (call) => (call.kind === 'live' ? 'Fine!' : competent(call)));
  const id = (await ask(markup)).body.error.queue_id;
  await ask('retried-draft/8');
  await gateway.post('/fixtures/capture', { route: 'review', containing: 'planted', floor: 'high' });
  await gateway.post('/halt', { model: MODEL, reason: 'It quoted a password' });

  const visit = async (role: keyof typeof TOKENS) => {
    const page = await open(gateway.url, `/console#/models/${MODEL}`, { token: TOKENS[role] });
    const refused: string[] = [];
    page.on('response', (response) => response.status() === 403 && refused.push(response.url()));
    const main = page.locator('main');
    const go = async (hash: string, text: string) => {
      await page.evaluate(`location.hash = '${hash}'`);
      await shows(main, text);
    };
    const acts = () => main.getByRole('button', { name: /Promote|Halt…|Run |Capture|Confirm|Remove/ }).count();
    await shows(main, 'Halted by on-call');
    return { page, main, go, acts, refused };
  };

  const viewer = await visit('viewer');
  expect(await viewer.page.getByRole('navigation').getByRole('link').allInnerTexts()).not.toContainEqual(
    expect.stringMatching(/Queue|Fixtures/),
  );
  expect(await viewer.main.innerText()).not.toMatch(/password|Recall list|\(hidden\)/);
  expect(await viewer.acts()).toBe(0);
  await viewer.go('#/', 'Lately');
  expect(await viewer.acts()).toBe(0);
  await viewer.go('#/clients', 'of 50.00 per month');
  expect(await viewer.page.locator('td[data-heading=Held]').innerText()).toMatch(/^2\s+66.7%/);
  await viewer.go(`#/queue/${id}`, 'This page needs the role reviewer');

  const { page, main, go, acts, refused } = await visit('reviewer');
  await shows(page.getByRole('region', { name: 'Changes to review again' }), markup);
  expect(await downloadFrom(page, 'Download CSV')).toContain(`"'${markup}"`);
  expect(await acts()).toBe(0);
  await go('#/fixtures', 'planted');
  expect(await acts()).toBe(0);
  await go('#/queue', `For ${markup}`);
  // Its letters include the keys for retry and dismiss.
  await page.getByLabel('Search by ref').pressSequentially('retried-draft\n');
  await eventually(async () => expect(await main.innerText()).not.toContain(markup));
  await shows(main, 'For retried-draft/8');
  expect(await page.getByRole('button', { name: /^Resolve/ }).count()).toBeGreaterThan(0);
  expect((await gateway.get('/audit')).body.items[0].action).toBe('halt');
  expect([...viewer.refused, ...refused]).toEqual([]);
});
