import { expect, test } from 'vitest';
import { uniqueRequest } from '../support/gateway.ts';
import { INSTALLING_MS } from '../support/programs.ts';
import { everyClient, outcomes, slowGateway } from './slow-replies.ts';

const options = { timeout: INSTALLING_MS };

test('a reply that outlasts a proxy’s timeout arrives, and a late hold fails every SDK', options, async () => {
  const { gateway, proxied } = await slowGateway(3000, { keepAlive: '200ms' }, 'proxy_read_timeout 2s;');
  const got = await Promise.all([proxied, gateway.url].flatMap((url) => [outcomes(url, 'good'), outcomes(url, 'bad')]));
  expect(got).toEqual(['delivered', 'failed', 'delivered', 'failed'].map(everyClient));
  expect((await gateway.state()).queue.open).toBe(12);
});

test('without keep-alives, that proxy drops the request', options, async () => {
  const { proxied } = await slowGateway(1000, { keepAlive: '0s' }, 'proxy_read_timeout 300ms;');
  expect(await outcomes(proxied, 'good')).toEqual(everyClient('failed'));
});

test('a late hold names its item and none of the reply, and a retry gets its usual status', options, async () => {
  const { gateway } = await slowGateway(300, { keepAlive: '50ms' });
  const request = uniqueRequest('This one is bad');
  const response = await fetch(`${gateway.url}/v1/chat/completions`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(request),
  });
  let text = '';
  const read = async () => {
    for await (const chunk of response.body!) text += Buffer.from(chunk);
  };
  await expect(read()).rejects.toThrow();
  const again = await gateway.chat(request);
  expect([response.status, again.status, gateway.liveCalls().length]).toEqual([200, 400, 1]);
  expect(JSON.parse(text)).toEqual({
    error: expect.objectContaining({ code: 'held_for_review', queue_id: again.body.error.queue_id }),
  });
});
