import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { post } from '../../src/alerts/post.ts';
import { slack } from '../../src/alerts/slack.ts';
import { createDispatcher } from '../../src/upstream/dispatcher.ts';

test("an attempt's time limit holds while its connection is still being made", async () => {
  const limit = new AbortController();
  const timeout = vi.spyOn(AbortSignal, 'timeout').mockReturnValue(limit.signal);
  onTestFinished(() => timeout.mockRestore());
  const silent = createServer((socket) => {
    onTestFinished(() => void socket.destroy());
    limit.abort();
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void silent.close());
  await once(silent, 'listening');

  const channel = slack(`https://127.0.0.1:${(silent.address() as AddressInfo).port}`);
  const outcome = await post(channel, { body: '{}' }, createDispatcher({}, 600_000), 0);
  expect(outcome).toEqual({ kind: 'outage', problem: 'no answer in 15 s' });
}, 10_000);

test('Slack gets the console as a link, since a button needs an app that answers its clicks', () => {
  const words = { title: 'Halted', evidence: [], next: [], link: 'https://gate.test/a&b|c/console#/queue' };
  const [message] = slack('').posts({ id: 'a', at: 0, event: { type: 'test' } }, words, 0);
  expect(JSON.parse(message!.body).blocks.at(-1)).toEqual({
    type: 'section',
    text: { type: 'mrkdwn', text: '<https://gate.test/a&amp;b%7Cc/console#/queue|Open the console>', verbatim: true },
  });
});
