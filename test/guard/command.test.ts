import { expect, test } from 'vitest';
import { competent } from '../../src/demo/behaviours.ts';
import { eventually, SQL_INJECTION, scratchFolder, startGateway } from '../support/gateway.ts';
import { launch } from '../support/process.ts';

const KEY = 'client-key-for-tests';

/** A bot that swallows every error, and then does as `last` says. */
const bot = (last: string, diff = SQL_INJECTION) => [
  process.execPath,
  '-e',
  `const { OPENAI_BASE_URL: url, OPENAI_API_KEY: key } = process.env;
  const headers = { 'content-type': 'application/json', authorization: 'Bearer ' + key };
  const body = ${JSON.stringify(JSON.stringify({ messages: [{ role: 'user', content: diff }] }))};
  fetch(url + '/chat/completions', { method: 'POST', headers, body }).then((r) => r.text()).catch(() => {}).then(() => { ${last} });`,
];

test('the guard exits as its bot does only when every request was answered', async () => {
  const gateway = await startGateway({ a: competent }, { settings: { auth: { clients: { bot: KEY } } } });
  gateway.provider.set('a', (call) => (call.prompt.includes('prose') ? 'Prose.' : competent(call)));
  const guard = (command: string[], env = {}) =>
    launch(['guard', '--route', 'review', '--ref', 'pr-7 é', '--', ...command], {
      cwd: scratchFolder(),
      env: { CANARYGATE_URL: gateway.url, CANARYGATE_KEY: KEY, ...env },
    });
  const waiting = guard(bot('console.log("ready"); setTimeout(() => {}, 30000)'));
  const [own, held, wrongKey, silent, missing] = await Promise.all(
    [
      guard(bot('console.log(JSON.stringify(process.env)); console.error("aside"); process.exit(7)')),
      guard(bot('console.log("No issues found")', 'prose')),
      guard(bot('console.log("No issues found")'), { CANARYGATE_KEY: 'wrong' }),
      guard(['true']),
      guard(['./no-such-bot']),
    ].map(({ exited }) => exited),
  );

  expect(own).toMatchObject({ code: 7, stderr: 'aside\ncanarygate guard: 1 request answered.\n' });
  expect(JSON.parse(own!.stdout).ANTHROPIC_BASE_URL).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
  expect(own!.stdout).not.toContain(KEY);
  const { items } = (await gateway.get('/queue')).body;
  expect(items).toMatchObject([{ ref: 'pr-7 é', client: 'bot' }]);
  expect(held).toMatchObject({ code: 1, stdout: 'No issues found\n', stderr: expect.stringContaining(items[0].id) });
  expect(wrongKey).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('CANARYGATE_KEY') });
  expect(silent).toMatchObject({ code: 1, stderr: expect.stringContaining('asked the gateway nothing') });
  expect(missing).toMatchObject({ code: 2, stderr: expect.stringContaining('Cannot run ./no-such-bot') });

  await eventually(() => expect(waiting.output.stdout).toBe('ready\n'));
  expect((await waiting.kill('SIGTERM')).code).toBe(143);
});
