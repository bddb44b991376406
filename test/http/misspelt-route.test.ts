import { expect, test } from 'vitest';
import { competent } from '../../src/demo/behaviours.ts';
import { startGateway, uniqueRequest } from '../support/gateway.ts';

test('a base URL that misspells the only route gets its notice, so a bot cannot show a clean review', async () => {
  const routes = { review: { models: ['a'], notice: true } };
  const gateway = await startGateway({ a: competent }, { settings: { routes } });
  const { status, body } = await gateway.send('POST', '/routes/reviews/v1/chat/completions', uniqueRequest());
  expect(status).toBe(200);
  expect(JSON.parse(body.choices[0].message.content)).toMatchObject({
    severity: 'high',
    reason: expect.stringMatching(/NOT REVIEWED.*base URL names no route/),
  });
  expect(gateway.liveCalls('a')).toEqual([]);
  expect((await gateway.send('GET', '/routes/reviews/v1/models')).status).toBe(404);
});
