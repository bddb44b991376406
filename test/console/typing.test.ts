import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { competent, offContract, slow } from '../../src/demo/behaviours.ts';
import { eventually, SQL_INJECTION } from '../support/gateway.ts';
import { button, focused, gatewayWithConsole, MODEL, shows, useBrowser } from './browser.ts';

const open = useBrowser();
const diffOf = (name: string) => SQL_INJECTION.replace('src/users.js', name);
const THEIRS = { severity: 'high', path: 'a.js', reason: 'Theirs, which came first.' };
const MINE = 'Mine, typed slowly.';
const reason = (page: Page) => page.getByRole('textbox', { name: 'reason', exact: true });

async function twoItems() {
  const gateway = await gatewayWithConsole();
  const [a, b] = [await gateway.hold(diffOf('a.js')), await gateway.hold(diffOf('b.js'))];
  const page = await open(gateway.url, '/console#/queue');
  await shows(page.locator('h2.subject'), 'a.js');
  return { gateway, page, a, b };
}

/** Holds back the page's reads until the function that it gives is called. */
async function withoutNews(page: Page) {
  let resume!: () => void;
  const news = new Promise<void>((resolve) => {
    resume = resolve;
  });
  await page.route('**/admin/queue**', async (route) => {
    if (route.request().method() === 'GET') await news;
    await route.continue();
  });
  return resume;
}

test.each(['Retry', 'Dismiss…', 'Resolve'])(
  'typed text outlasts %s on an item that a colleague closed',
  async (act) => {
    const { gateway, page, a } = await twoItems();
    await page.getByRole('radio', { name: 'medium' }).check();
    await reason(page).fill(MINE);
    const resume = await withoutNews(page);
    await gateway.post(`/queue/${a}/resolve`, { answer: THEIRS });
    const refused = page.waitForResponse((response) => response.status() === 409);
    await button(page, act).click();
    if (act === 'Dismiss…') {
      await page.keyboard.type('My reason to dismiss');
      await page.keyboard.press('Enter');
    }
    await refused;
    resume();
    await shows(page.getByRole('alert'), 'on-call resolved this item first');
    const kept = [THEIRS.reason, MINE, ...(act === 'Dismiss…' ? ['My reason to dismiss'] : [])];
    for (const text of kept) await shows(page.getByRole('article'), text);
    expect((await gateway.item(a)).answer).toEqual(THEIRS);
  },
);

test('someone typing is told that a colleague was first, and finds their text after moving away and reloading', async () => {
  const { gateway, page, a } = await twoItems();
  await reason(page).fill(MINE);
  await gateway.post(`/queue/${a}/resolve`, { answer: THEIRS });
  await shows(page.getByRole('alert'), 'on-call resolved this item first');
  await page.keyboard.type(' jrf');
  await page.keyboard.press('Escape');
  await page.keyboard.press('j');
  await shows(page.locator('h2.subject'), 'b.js');
  await page.reload();
  const unsent = page.getByRole('region', { name: 'Unsent answers' });
  await shows(unsent, 'a.js, which on-call has resolved');
  await unsent.getByRole('link').click();
  await shows(page.getByRole('article'), `${MINE} jrf`);
  await button(page, 'Discard…').click();
  await button(page, 'Discard').click();
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  await page.keyboard.press('j');
  await shows(page.locator('h2.subject'), 'b.js');
  expect(await unsent.count()).toBe(0);
});

test('a refused answer is explained beside its field, which takes the focus', async () => {
  const gateway = await gatewayWithConsole({
    routes: { review: { models: [MODEL] }, other: { models: [MODEL], contract: 'gito', fixtures: 'none' } },
  });
  const id = await gateway.hold(undefined, undefined, 'other');
  const page = await open(gateway.url, `/console#/queue/${id}`);
  const field = (name: string) => page.getByLabel(name, { exact: true }).last();
  for (const title of ['An injection', ' ']) {
    await button(page, 'Add to answer').click();
    await field('title').fill(title);
    await field('severity').fill('1');
    await field('confidence').fill('1');
  }
  const second = page.getByRole('group', { name: 'answer 2' });
  await shows(second, 'Most severe first: 1 or 2 (high), 3 (medium), 4 or 5 (low).');
  await shows(second, 'The severity counts only when this is 1.');
  await button(page, 'Resolve').click();
  await shows(second.getByRole('group', { name: 'title' }).getByRole('alert'), 'This is " ", and must not be blank.');
  expect(await page.getByRole('alert').count()).toBe(1);
  await page.keyboard.type('r');
  expect((await field('title').inputValue()).trim()).toBe('r');
  await eventually(async () => expect(await page.getByRole('alert').count()).toBe(0));
  expect((await gateway.item(id)).attempts).toHaveLength(1);

  await button(page, 'Write raw JSON').click();
  await page
    .getByRole('textbox')
    .fill('[{"title":"a","severity":1,"confidence":1},{"title":"b","severity":9,"confidence":1}]');
  await button(page, 'Resolve').click();
  await shows(page.getByRole('alert'), 'The field entry 2 › severity is 9, and must be at most 5.');
  expect(await focused(page)).toBe('TEXTAREA');
});

test('a retry that fails says so, also after the person has moved on', async () => {
  const { gateway, page, a } = await twoItems();
  gateway.provider.set(MODEL, (call) => (call.kind === 'live' ? slow(700, offContract)(call) : competent(call)));
  await button(page, 'Retry').click();
  await shows(page.getByRole('alert'), `The retry failed, so ${a} is still held`);
  expect(await focused(page)).toMatch(/^BUTTON Retry/);
  await page.keyboard.press('r');
  await page.keyboard.press('j');
  await shows(page.locator('h2.subject'), 'b.js');
  await shows(page.getByRole('alert'), `The retry failed, so ${a} is still held`);
});

test('the second click of a double click does not act on the next item', async () => {
  const { gateway, page, a, b } = await twoItems();
  await button(page, 'Retry').click();
  await shows(page.locator('h2.subject'), 'b.js');
  const acts: string[] = [];
  page.on('request', (request) => request.method() === 'POST' && acts.push(request.url()));
  await button(page, 'Retry').hover();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await button(page, 'Dismiss…').dblclick();
  await page.getByRole('dialog').waitFor();
  expect(acts).toEqual([]);
  expect([(await gateway.item(a)).status, (await gateway.item(b)).status]).toEqual(['resolved', 'open']);
});

test('the focus stays near when a dialog closes or a row goes away', async () => {
  const { gateway, page, a } = await twoItems();
  await button(page, 'Dismiss…').click();
  await page.keyboard.press('Escape');
  await eventually(async () => expect(await focused(page)).toMatch(/^BUTTON Dismiss/));
  await page.getByRole('list', { name: 'Items' }).getByRole('link').first().focus();
  await gateway.post(`/queue/${a}/dismiss`, {});
  await eventually(async () => expect(await focused(page)).toMatch(/^A b\.js/));
  await page.keyboard.press('Enter');
  await shows(page.locator('h2.subject'), 'b.js');
  await button(page, 'Dismiss…').click();
  await page.keyboard.press('Enter');
  await page.getByText('The queue is clear').waitFor();
  await eventually(async () => expect(await page.locator('main :focus, main:focus').count()).toBe(1));
});
