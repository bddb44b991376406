import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Browser, chromium, type Locator, type Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { configOf } from '../../src/config/load.ts';
import type { Config } from '../../src/config/types.ts';
import { competent } from '../../src/demo/behaviours.ts';
import { type Behaviour, startSimulatedProvider } from '../../src/demo/provider.ts';
import type { listen } from '../../src/http/listen.ts';
import { silentLog } from '../../src/telemetry/log.ts';
import { ADMIN_TOKEN, clientOf, eventually, scratchFolder, settingsFor, uniqueRequest } from '../support/gateway.ts';
import { findProgram, INSTALLING_MS, needProgram } from '../support/programs.ts';

export const MODEL = 'vendor/model:a';

/** A gateway from the built copy, which has the page's bundle, in front of one simulated model. */
export async function gatewayWithConsole(
  settings: Record<string, any> = {},
  behaviour: Behaviour = competent,
  store?: Config['store'],
) {
  const built: { listen: typeof listen } = await import(join(process.env.CANARYGATE_TEST_BUILD!, 'http/listen.js'));
  const cwd = scratchFolder();
  const provider = await startSimulatedProvider({ [MODEL]: behaviour });
  const configFor = async (more: object) => ({
    ...(await configOf(settingsFor(provider.baseUrl, [MODEL], { log: { level: 'silent' }, ...settings, ...more }), {
      env: {},
      cwd,
    })),
    ...(store && { store }),
  });
  const start = async () => built.listen(await configFor({}), { log: silentLog, now: Date.now, random: Math.random });
  const gateway = await start();
  onTestFinished(async () => {
    await provider.close();
    await gateway.close();
  });
  const client = clientOf(gateway.url);
  await client.settled();
  return {
    ...client,
    provider,
    app: gateway.service.app,
    /** Another gateway on the same `store`. */
    async replica() {
      const other = await start();
      onTestFinished(() => other.close());
      return other.url;
    },
    reload: async (more: object) => gateway.reload(await configFor(more)),
    /** Has a request held for this reply, and gives its item's id. */
    async hold(content?: string, reply = 'Looks fine to me!', model = 'review') {
      provider.set(MODEL, (call) => (call.kind === 'live' ? reply : behaviour(call)));
      const { headers } = await client.chat(uniqueRequest(content, { model }));
      provider.set(MODEL, behaviour);
      return headers.get('x-canarygate-queue-id')!;
    },
    item: async (id: string) => (await client.get(`/queue/${id}`)).body,
  };
}

export const button = (scope: Page | Locator, name: string) => scope.getByRole('button', { name, exact: true });
export const shows = (scope: Locator, text: string) =>
  eventually(async () => expect(await scope.innerText()).toContain(text));

export async function signIn(page: Page, token = ADMIN_TOKEN) {
  await page.getByLabel('Admin token').fill(token);
  await button(page, 'Sign in').click();
}

/** Debian's headless shell takes half the CPU of its whole browser. */
function needChromium() {
  const name = 'chromium-headless-shell';
  const hasShell = findProgram(name) || (!findProgram('chromium') && existsSync('/etc/debian_version'));
  return hasShell
    ? needProgram(name, { apt: name, brew: name })
    : needProgram('chromium', { apt: 'chromium', brew: '--cask chromium' });
}

/** Starts one browser for a file's tests. A test fails if its page throws, breaks its policy, or asks for anything outside `base`. */
export function useBrowser() {
  let browser: Browser;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath: needChromium(), args: ['--disable-gpu', '--disable-quic'] });
  }, INSTALLING_MS);
  afterAll(() => browser.close());

  return async (base: string, path = '/console', { token = ADMIN_TOKEN } = {}) => {
    const page = await browser.newPage({ viewport: { width: 1360, height: 900 } });
    page.setDefaultTimeout(20_000);
    const faults: string[] = [];
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('console', (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
    page.on('request', (request) => request.url().startsWith(`${base}/`) || faults.push(request.url()));
    onTestFinished(async () => {
      await page.close();
      expect(faults).toEqual([]);
    });
    await page.goto(base + path);
    await signIn(page, token);
    return page;
  };
}

export async function downloadFrom(page: Page, name: string) {
  const [download] = await Promise.all([page.waitForEvent('download'), button(page, name).click()]);
  return Buffer.concat(await (await download.createReadStream()).toArray()).toString();
}

/** The tag and text of the element that has the focus. */
export const focused = (page: Page) =>
  page.evaluate(() => `${document.activeElement?.tagName} ${document.activeElement?.textContent}`.trim());
