import { expect, onTestFinished, test } from 'vitest';
import { redisForTest, serve } from '../faults/rig.ts';
import { settingsFor, uniqueRequest } from '../support/gateway.ts';
import { startUpstream } from '../support/upstream.ts';

const PROSE = { choices: [{ index: 0, message: { role: 'assistant', content: 'Fine.' }, finish_reason: 'stop' }] };

test('400 requests of 500 KB that fail together are all held, in under 600 MB', async () => {
  const waiting: (() => void)[] = [];
  const upstream = await startUpstream({
    a: async ({ body }) => {
      upstream.received.length = 0;
      if (!body.serial) return { status: 400 };
      await new Promise<void>((resolve) => {
        if (waiting.push(resolve) >= 400) for (const go of waiting) go();
      });
      return { body: PROSE };
    },
  });
  onTestFinished(() => upstream.close());
  const { url } = await redisForTest({ settings: { appendonly: 'no' } });
  const routes = { review: { models: ['a'], fixtures: 'none' } };
  const gateway = await serve(settingsFor(upstream.baseUrl, ['a'], { routes, store: { redis: url } }));
  const diff = '+ const line = "of a diff";\n'.repeat(16_200);
  const answers = await Promise.all(Array.from({ length: 400 }, () => gateway.chat(uniqueRequest(diff))));
  expect(new Set(answers.map(({ body }) => body.error.reason))).toEqual(new Set(['violation']));
  expect((await gateway.state()).queue.open).toBe(400);
  expect((await gateway.replica.gauge()).peakMb).toBeLessThan(600);
}, 90_000);
