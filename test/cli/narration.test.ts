import { expect, test } from 'vitest';
import { narrator } from '../../src/cli/output/narration.ts';
import { competent, downgrading, failing } from '../../src/demo/behaviours.ts';
import { eventually } from '../support/gateway.ts';
import { runCli, serveProcess } from '../support/process.ts';
import { jsonLines, withoutServer } from './shell.ts';

test("a gateway's log tells a person where to point a bot, and what to do about a fault, a halt and a hold", async () => {
  const { provider, place } = await withoutServer({ a: competent, b: failing(401) });
  const gateway = await serveProcess({ ...place, env: { ...place.env, PORT: '0' } });
  const narrate = narrator({});
  const told = (words: string | RegExp) =>
    eventually(() => {
      const lines = jsonLines(gateway.output.stdout).map(({ level, time, msg, ...fields }) => narrate(msg, fields));
      expect(lines.join('\n')).toMatch(words);
      return lines.join('\n');
    });
  await told(`${gateway.url}/routes/review/v1\n  Console: ${gateway.url}/console`);
  await told('a is active.');
  await told(/Canary run of b \(first\): 15 unanswered: .*API key.*\n.*\n {2}canarygate check --providers/);
  await gateway.chat();
  await gateway.send('POST', '/routes/typo/v1/chat/completions', { messages: [{ role: 'user', content: 'x' }] });
  await told(/Delivered req_\w+ on review, from a.*Refused req_\w+: no route takes it/s);

  // Another process finds the halt, so this gateway knows of it only from the store.
  provider.set('a', downgrading);
  await runCli(['canary', '--model', 'a'], place);
  await told(/a is HALTED.*below its floor.*\n.*\n {2}canarygate state a/);
  const id = (await gateway.chat()).body.error.queue_id;
  const all = await told(`canarygate queue show ${id}`);
  expect(all.match(/HALTED/g)).toHaveLength(1);
  expect(all).not.toMatch(/undefined|\{"/);
});

test('a line with no sentence of its own keeps its fields, and nothing in it moves the cursor', () => {
  expect(narrator({})('Lost\x1b[2J', { cause: 'reset' })).toBe('Lost\\u001b[2J {"cause":"reset"}');
});
