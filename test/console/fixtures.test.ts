import { expect, test } from 'vitest';
import { operatorOf } from '../cli/shell.ts';
import { eventually } from '../support/gateway.ts';
import { button, downloadFrom, focused, gatewayWithConsole, MODEL, shows, useBrowser } from './browser.ts';

const open = useBrowser();

/** An advisory fixture that asks too much: a harmless change with the floor high. */
async function withUnfairFixture() {
  const gateway = await gatewayWithConsole();
  const id = await gateway.hold('file: a.js\n\n+ // A comment.');
  const answer = { severity: 'high', path: 'a.js', reason: 'A harsh opinion of a comment.' };
  const { fixture } = (await gateway.post(`/queue/${id}/resolve`, { answer, fixture: true })).body;
  return { gateway, id, fixture };
}

test('an advisory fixture that is exported and loaded again cannot halt', async () => {
  const { gateway, fixture } = await withUnfairFixture();
  const exported = JSON.parse(await downloadFrom(await open(gateway.url, '/console#/fixtures'), 'Export'));
  expect(exported).toMatchObject([{ id: fixture, advisory: true }]);
  expect(JSON.parse((await operatorOf(gateway.url)('fixtures', 'export')).stdout)).toEqual(exported);
  const load = (fixtures: unknown[]) => gateway.reload({ routes: { review: { models: [MODEL], fixtures } } });
  const expectClean = async () => {
    expect((await gateway.post('/canary')).body.runs[0]).toMatchObject({ verdict: 'clean', halted: false });
    const [run] = (await gateway.get(`/models/${encodeURIComponent(MODEL)}`)).body.runs;
    expect(run.results).toContainEqual(expect.objectContaining({ fixture, advisory: true, verdict: 'below_floor' }));
  };

  // A file without the mark, while the store still has the fixture as advisory.
  const { advisory: _, ...unmarked } = exported[0];
  await load(['shipped', unmarked]);
  await expectClean();
  await load(['shipped', ...exported]);
  await gateway.remove(`/fixtures/${fixture}`);
  await expectClean();
  await expect(load(exported)).rejects.toThrow('every fixture is advisory');
});

test('the command line does not export the fixtures of two routes as one file', async () => {
  const gateway = await gatewayWithConsole({ routes: { review: { models: [MODEL] }, other: { models: [MODEL] } } });
  const answer = { severity: 'high', path: 'src/users.js', reason: 'The id goes into the query.' };
  for (const route of ['review', 'other'])
    await gateway.post(`/queue/${await gateway.hold(undefined, undefined, route)}/resolve`, { answer, fixture: true });
  const cli = operatorOf(gateway.url);
  expect(await cli('fixtures', 'export')).toMatchObject({ code: 2, stderr: expect.stringContaining('--route') });
  expect(JSON.parse((await cli('fixtures', 'export', '--route', 'other')).stdout)).toHaveLength(1);
});

test('the confirm dialog and the command line show how the models fare', async () => {
  const { gateway, fixture } = await withUnfairFixture();
  const page = await open(gateway.url, '/console#/fixtures');
  await button(page, 'Confirm…').click();
  await button(page, 'Run the canary now').click();
  for (const text of ['Below floor', 'Missed', `would halt ${MODEL}`]) await shows(page.getByRole('dialog'), text);
  expect((await operatorOf(gateway.url)('fixtures', 'show', fixture)).stdout).toMatch(/model:a +below_floor +low/);
});

test('an item whose fixture was removed does not link to it, and can make another', async () => {
  const { gateway, id, fixture } = await withUnfairFixture();
  const page = await open(gateway.url, '/console#/fixtures');
  await button(page, 'Remove…').click();
  await button(page, 'Remove').click();
  await page.getByText('No fixture has been added').waitFor();
  expect(await focused(page)).toMatch(/^MAIN/);
  expect((await gateway.get('/queue?status=resolved')).body.items[0]).not.toHaveProperty('fixture');
  await page.goto(`${gateway.url}/console#/queue/${id}`);
  await button(page, 'Make a fixture').click();
  await page.getByRole('link', { name: 'See its fixture' }).waitFor();
  expect((await gateway.item(id)).fixture).not.toBe(fixture);
});

test('a capture can expect a boolean, a number, or text that looks like one', async () => {
  const properties = { spam: { type: 'boolean' }, score: { type: 'number' }, code: { type: 'string' } };
  const labels = { models: [MODEL], contract: { schema: { type: 'object', properties } }, fixtures: 'none' };
  const gateway = await gatewayWithConsole({ routes: { labels, review: { models: [MODEL] } } });
  const page = await open(gateway.url, '/console#/fixtures');
  for (const [pointer, typed] of Object.entries({ '/spam': 'False', '/score': '0.5', '/code': '404' })) {
    await button(page, 'Capture a request…').click();
    await page.getByLabel('Route').selectOption('labels');
    await page.getByLabel('Text in the request').fill('planted');
    await page.getByLabel('Expected value').fill(typed);
    await page.getByLabel('Where it stands').fill(pointer);
    if (pointer === '/code') await page.getByLabel('Read it as').selectOption('text');
    await button(page, 'Capture').click();
    await page.getByRole('dialog').waitFor({ state: 'detached' });
  }
  await eventually(async () =>
    expect((await gateway.get('/fixtures')).body.captures.map((each: any) => each.expect)).toEqual([
      { '/spam': false },
      { '/score': 0.5 },
      { '/code': '404' },
    ]),
  );
});
