import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { competent, downgrading, failing, offContract } from '../../src/demo/behaviours.ts';
import { fencing } from '../support/behaviours.ts';
import { startGateway, uniqueRequest } from '../support/gateway.ts';
import { INSTALLING_MS, needUnpacked } from '../support/programs.ts';

const RULES = 'docs/examples/prometheus-rules.yml';

async function busyGateway() {
  const gateway = await startGateway(
    { a: competent, b: downgrading },
    { settings: { models: { a: { price: { input: 1, output: 2 } } } } },
  );
  for (const behaviour of [competent, competent, fencing, offContract, failing(401)]) {
    gateway.provider.set('a', behaviour);
    await gateway.chat();
  }
  await gateway.chat('not json');
  return { gateway, scrape: async () => (await gateway.send('GET', '/metrics')).text };
}

test('the metrics count what happened', async () => {
  const { scrape } = await busyGateway();
  expect((await scrape()).split('\n')).toEqual(
    expect.arrayContaining([
      'canarygate_requests_total{route="review",outcome="delivered"} 3',
      'canarygate_request_duration_seconds_count{route="review"} 5',
      'canarygate_deliveries_total{model="a"} 3',
      'canarygate_severities_total{model="a",route="review",severity="high"} 3',
      'canarygate_holds_total{route="review",reason="violation"} 1',
      'canarygate_faults_total{model="a",code="bad_key"} 1',
      'canarygate_fenced_replies_total{model="a"} 1',
      'canarygate_errors_total{code="invalid_json"} 1',
      'canarygate_model_status{model="b",status="halted"} 1',
      'canarygate_queue_open_items 2',
      'canarygate_requests_in_flight 0',
    ]),
  );
});

test('nothing that a client or a model sends makes a new series', async () => {
  const { gateway, scrape } = await busyGateway();
  const odd = async (mark: string) => {
    gateway.provider.set('a', (call) => (call.kind === 'live' ? `{"${mark}":1}` : competent(call)));
    await gateway.chat(uniqueRequest(mark, { model: mark }));
    await gateway.send('POST', `/routes/${mark}/chat/completions`, uniqueRequest());
    await gateway.send('GET', `/${mark}`);
  };
  await odd('oddity');
  expect(await scrape()).not.toContain('oddity');
});

test('promtool accepts the metrics and the example rules, and the rules use only metrics that exist', {
  timeout: INSTALLING_MS,
}, async () => {
  const promtool = needUnpacked('usr/bin/promtool', { apt: ['promtool', 'prometheus'], brew: 'prometheus' });
  const input = await (await busyGateway()).scrape();
  const check = (...args: string[]) => spawnSync(promtool, ['check', ...args], { input, encoding: 'utf8' });
  expect(check('metrics')).toMatchObject({ status: 0, stderr: '' });
  expect(check('rules', RULES)).toMatchObject({ status: 0, stdout: expect.stringContaining('9 rules found') });
  for (const [name] of readFileSync(RULES, 'utf8').matchAll(/canarygate_\w+/g))
    expect(input).toContain(`# TYPE ${name} `);
});
