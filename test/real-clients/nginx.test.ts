import { expect, test } from 'vitest';
import { everyClient, outcomes, slowGateway } from '../gateway/slow-replies.ts';

test('a reply that takes 150 s arrives through nginx, with every timeout at its default', {
  timeout: 600_000,
}, async () => {
  const { proxied } = await slowGateway(150_000);
  expect(await Promise.all([outcomes(proxied, 'good'), outcomes(proxied, 'bad')])).toEqual(
    ['delivered', 'failed'].map(everyClient),
  );
});
