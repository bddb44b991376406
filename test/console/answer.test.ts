import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { button, gatewayWithConsole, MODEL, shows, useBrowser } from './browser.ts';

const open = useBrowser();

/** Holds one request under this contract, has `fill` answer it, and gives the answer that the gateway stored. */
async function answered(contract: unknown, fill: (page: Page) => Promise<void>) {
  const gateway = await gatewayWithConsole({
    routes: { review: { models: [MODEL] }, other: { models: [MODEL], contract, fixtures: 'none' } },
  });
  const id = await gateway.hold(undefined, undefined, 'other');
  const page = await open(gateway.url, `/console#/queue/${id}`);
  await fill(page);
  await button(page, 'Resolve').click();
  await page.getByText('The queue is clear').waitFor();
  return (await gateway.item(id)).answer;
}

const box = (page: Page, name: string) => page.getByLabel(name, { exact: true });

test("the form for code-review-gpt's nested contract takes numbers and a list of findings", async () => {
  const answer = await answered('code-review-gpt', async (page) => {
    expect(await box(page, 'riskScore').inputValue()).toBe('');
    await box(page, 'riskScore').fill('5');
    await box(page, 'confidence').fill('4');
    for (const reasoning of ['A mistake', 'An injection']) {
      await button(page, 'Add to review').click();
      await box(page, 'reasoning').last().fill(reasoning);
    }
    await button(page, 'Remove').first().click();
    await box(page, 'targetCodeBlock').fill('db.query(…)');
  });
  const review = [{ targetCodeBlock: 'db.query(…)', reasoning: 'An injection' }];
  expect(answer).toEqual({ fileName: 'src/users.js', riskScore: 5, confidence: 4, review });
});

test.each(['text', 'json', 'yaml'])('a bare label in %s is one choice', async (format) => {
  const contract = { format, schema: { type: 'string', enum: ['billing', 'no'] } };
  expect(await answered(contract, (page) => box(page, 'no').check())).toBe('no');
});

test('an empty root list, which says that nothing was found, has to be chosen', async () => {
  const answer = await answered('gito', async (page) => {
    await button(page, 'Resolve').click();
    expect(await page.locator('form:invalid').count()).toBe(1);
    await box(page, 'Leave it empty').check();
  });
  expect(answer).toEqual([]);
});

test('the form follows $ref, even into itself, and takes booleans and nulls', async () => {
  const next = { anyOf: [{ $ref: '#/$defs/step' }, { type: 'null' }] };
  const step = { type: 'object', required: ['safe', 'next'], properties: { safe: { type: 'boolean' }, next } };
  const schema = {
    type: 'object',
    required: ['first'],
    properties: { first: { $ref: '#/$defs/step' } },
    $defs: { step },
  };
  const answer = await answered({ schema }, async (page) => {
    await box(page, 'false').check();
    await button(page, 'Fill in next').click();
    await box(page, 'true').last().check();
    await box(page, 'No next (null)').first().check();
  });
  expect(answer).toEqual({ first: { safe: false, next: { safe: true, next: null } } });
});

test('a raw answer is judged as written, and its violations are listed', async () => {
  const answer = await answered('pr-agent', async (page) => {
    await button(page, 'Write raw YAML').click();
    await page.getByRole('textbox').fill('review: {}');
    await button(page, 'Resolve').click();
    await shows(page.getByRole('alert'), 'key_issues_to_review is missing');
    await page.getByRole('textbox').fill('review:\n  key_issues_to_review: []');
  });
  expect(answer).toEqual({ review: { key_issues_to_review: [] } });
});
