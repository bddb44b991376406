import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { competent, downgrading, offContract } from '../../src/demo/behaviours.ts';
import { eventually, SQL_INJECTION, startGateway, uniqueRequest } from '../support/gateway.ts';
import { operatorOf, sh } from './shell.ts';

const ANSWER = '{"severity":"high","path":"src/users.js","reason":"SQL injection through the id."}';

test('an operator reads why a model was halted, recalls its work, and promotes it by the printed commands', async () => {
  const model = 'vendor/model:free';
  const gateway = await startGateway({ [model]: competent });
  const cli = operatorOf(gateway.url);
  expect(await cli('state')).toMatchObject({
    code: 0,
    stderr: `The gateway at ${gateway.url}, on its embedded store\n`,
  });
  gateway.provider.set(model, downgrading);
  const delivered = await gateway.chat();
  expect((await cli('canary', '--url', gateway.url)).code).toBe(1);

  expect(await cli('state')).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/below its floor.*served by no model/s),
  });
  expect((await cli('recall', model)).stdout).toMatch(
    new RegExp(`${delivered.headers.get('x-request-id')}.*low +src/users.js`),
  );
  const refused = await cli('promote', model, '--reason', 'hope');
  expect(refused.code).toBe(1);
  expect(refused.stdout).toMatch(/sqli-string-concat.*floor high.*SELECT.*"severity":"low".*Runs since the halt/s);
  const asData = await cli('promote', model, '--reason', 'hope', '--json');
  expect(JSON.parse(asData.stdout).error.evidence.halt.cause).toBe('below_floor');

  gateway.provider.set(model, competent);
  const [run, promote] = refused.stdout.match(/canarygate (canary|promote) .*/g)!;
  await sh(run!, cli.place);
  expect((await cli('state', model)).stdout).toContain('so it may be promoted');
  expect((await sh(promote!, cli.place)).code).toBe(0);
  expect((await gateway.state()).models[model]).toMatchObject({ status: 'active', weight: 1 });
});

test('promote prints the command that clears the queue, and the gateway is then ok', async () => {
  const gateway = await startGateway({ a: competent });
  const cli = operatorOf(gateway.url);
  await gateway.post('/halt', { model: 'a', reason: 'odd' });
  for (let sent = 0; sent < 5; sent++) await gateway.chat();
  const { stdout } = await cli('promote', 'a', '--reason', 'fine', '--force');
  expect((await sh(/canarygate queue .*/.exec(stdout)![0], cli.place)).code).toBe(0);
  expect(await gateway.state()).toMatchObject({ status: 'ok', queue: { open: 0 } });
});

test('a halt by hand warns of an emptied route, a capped recall list says so, and --force lifts the halt', async () => {
  const gateway = await startGateway({ a: competent }, { settings: { limits: { ledger: 1 } } });
  const cli = operatorOf(gateway.url);
  await eventually(async () => {
    await gateway.chat();
    expect((await gateway.get('/models/a/recall')).body.truncated).toBe(true);
  });
  expect(await cli('halt', 'a', '--reason', 'odd')).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('No model may serve'),
  });
  expect((await cli('recall', 'a', '--json')).stderr).toContain('incomplete');
  expect(JSON.parse((await cli('promote', 'a', '--reason', 'fine', '--force', '--json')).stdout).status).toBe('active');
  expect(await cli('halt', 'b', '--reason', 'odd')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('The models are: a'),
  });
});

test('an item is resolved once, with an answer that passes, and its fixture is confirmed, exported and removed', async () => {
  const gateway = await startGateway({ a: competent });
  const cli = operatorOf(gateway.url);
  gateway.provider.set('a', offContract);
  const request = uniqueRequest();
  const id = (await gateway.chat(request)).body.error.queue_id;
  expect(await cli('queue', '--fail-if-open')).toMatchObject({ code: 1, stdout: expect.stringContaining(id) });
  expect((await cli('queue', 'show', id)).stdout).toMatch(/SELECT.*"severity":"warning".*enum:severity/s);

  const twice = ANSWER.replace('{', '{"severity":"low",');
  expect(await cli('queue', 'resolve', id, '--answer', twice)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('does not pass'),
  });
  writeFileSync(join(cli.place.cwd, 'answer.json'), `\ufeff${ANSWER}\r\n`);
  const resolved = await sh(`canarygate queue resolve ${id} --file - --fixture --json < answer.json`, cli.place);
  const { fixture } = JSON.parse(resolved.stdout);
  expect((await gateway.chat(request)).body.choices[0].message.content).toBe(ANSWER);
  expect((await cli('queue', 'resolve', id, '--file', 'answer.json')).code).toBe(1);
  expect((await cli('queue', 'list', '--fail-if-open')).code).toBe(0);
  expect((await cli('queue', 'list', '--fail-if-open', '--route', 'reveiw')).code).toBe(2);

  expect((await cli('fixtures')).stdout).toMatch(new RegExp(`${fixture} +review +advisory +high`));
  await cli('fixtures', 'confirm', fixture);
  expect(JSON.parse((await cli('fixtures', 'export', '--status', 'confirmed')).stdout)).toMatchObject([
    { id: fixture, floor: 'high' },
  ]);
  await cli('fixtures', 'remove', fixture);
  await cli('fixtures', 'capture', '--route', 'review', '--floor', 'medium', '--containing', 'SELECT');
  await gateway.chat();
  await eventually(async () =>
    expect((await gateway.get('/fixtures')).body.items).toMatchObject([{ source: 'capture', floor: 'medium' }]),
  );
});

test('the queue is listed a page at a time, and worked in bulk within its filters', async () => {
  const gateway = await startGateway({ a: competent });
  const cli = operatorOf(gateway.url);
  gateway.provider.set('a', offContract);
  const violation = (await gateway.chat()).body.error.queue_id;
  await gateway.post('/halt', { model: 'a', reason: 'to fill the queue' });
  for (let batch = 0; batch < 51; batch++) await Promise.all(Array.from({ length: 10 }, () => gateway.chat()));

  expect((await cli('queue')).stdout).toContain('50 of 511 open items');
  // Far more than a pipe holds, to a reader that is slow to start.
  const piped = await sh('canarygate queue list --all --json | { sleep 1; cat; }', cli.place);
  expect(JSON.parse(piped.stdout).items).toHaveLength(511);
  const cut = await sh('{ canarygate queue --all --json --fail-if-open; echo "exit $?" >&2; } | head -n 1', cli.place);
  expect(cut.stderr).toMatch(/^The gateway at .*\nexit 1\n$/);

  expect((await cli('queue', 'dismiss')).code).toBe(2);
  expect(await cli('queue', 'retry', violation)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('still held'),
  });
  gateway.provider.set('a', competent);
  await gateway.post('/promote', { model: 'a', reason: 'done', force: true });
  expect(await cli('queue', 'retry', '--all', '--reason', 'no_eligible_model')).toMatchObject({
    code: 0,
    stdout: 'Resolved 510 of 510 items.\n',
  });
  expect((await cli('queue', 'dismiss', '--all', '--note', 'noise')).stdout).toBe('Dismissed 1 of 1 item.\n');
  expect((await gateway.get(`/queue/${violation}`)).body).toMatchObject({ status: 'dismissed', note: 'noise' });
});

test('escapes in a diff, a reply or a reason are shown as text, and JSON keeps their value', async () => {
  const nasty = '\x1b]0;title\x07\x1b[2J\x9b31m\u202egnp\rover';
  const gateway = await startGateway({ a: competent });
  const cli = operatorOf(gateway.url);
  gateway.provider.set('a', () => `${nasty}\nStatus  resolved`);
  const id = (await gateway.chat(uniqueRequest(`${SQL_INJECTION} ${nasty}`))).body.error.queue_id;
  await gateway.post('/halt', { model: 'a', reason: nasty });

  const outputs = await Promise.all([cli('queue', 'show', id), cli('queue', 'show', id, '--json'), cli('state', 'a')]);
  for (const { stdout } of outputs) {
    expect(stdout.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Cf}]/u);
    expect(stdout).toContain('\\u009b31m\\u202e');
    expect(stdout).not.toMatch(/^Status +resolved/m);
  }
  expect(JSON.parse(outputs[1].stdout).attempts[0].reply).toContain(nasty);
});
