import { expect, test } from 'vitest';
import { downgrading } from '../../src/demo/behaviours.ts';
import { always, runNow, SQL, scripted, XSS } from '../canary/models.ts';
import { operatorOf } from '../cli/shell.ts';
import { button, gatewayWithConsole, MODEL, shows, useBrowser } from './browser.ts';

const open = useBrowser();

test('a dry run shows its rates and halts nothing, and a real halt shows that it was a fluke', async () => {
  const gateway = await gatewayWithConsole();
  gateway.provider.set(MODEL, always(XSS));
  const page = await open(gateway.url, '/console');
  await page.getByLabel('Asks of each').fill('2');
  await button(page, 'Start a dry run').click();
  const card = page.getByRole('region', { name: 'Dry run' });
  await shows(card, 'No model passed reflected-xss on review');
  await shows(card, '2 of 2, 100%');
  expect((await gateway.state()).models[MODEL].status).toBe('active');

  gateway.provider.set(MODEL, scripted({ [SQL]: [downgrading] }));
  await runNow(gateway, MODEL);
  const fluke = 'Asked again 4 times, it passed each time: this looks like a fluke.';
  await page.goto(`${gateway.url}/console#/models/${encodeURIComponent(MODEL)}`);
  await shows(page.getByRole('region', { name: 'Why it was halted' }), fluke);
  expect((await operatorOf(gateway.url)('state', MODEL)).stdout).toContain(fluke);
});
