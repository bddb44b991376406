import { expect, test } from 'vitest';
import { competent } from '../../src/demo/behaviours.ts';
import { DIALECTS } from '../apis/dialects.ts';
import { startGateway } from '../support/gateway.ts';

const schema = { type: 'object', properties: { verdict: { enum: ['good', 'bad'] } }, required: ['verdict'] };

test.each(DIALECTS)("a person's answer to an agent's later turn reaches its next run, in $name", async (api) => {
  const routes = { review: { models: ['a'], contract: 'request' } };
  const gateway = await startGateway({ a: competent }, { settings: { routes }, settle: false });
  const task = [{ role: 'user', content: 'Review the change.' }];
  const fields = { tools: [api.tool('read', { type: 'object' })], ...api.format(schema) };
  const ask = (turns: object[], run: string, ref?: string) =>
    gateway.send(
      'POST',
      `/v1${api.path}`,
      { ...api.body(turns), ...fields, metadata: { run } },
      ref ? { 'x-canarygate-ref': ref } : {},
    );
  const itemOf = async (...args: Parameters<typeof ask>) => (await ask(...args)).headers.get('x-canarygate-queue-id');
  const resolve = (id: string | null) => gateway.post(`/queue/${id}/resolve`, { answer: { verdict: 'bad' } });
  gateway.provider.set('a', () => 'Prose.');

  const id = await itemOf([...task, ...api.ran({ id: 'call_1', name: 'read', arguments: {} }, '+a')], '1', 'pr-1');
  const unnamed = await itemOf(task, '2');
  expect(await itemOf(task, '3', 'pr-1')).toBe(id);
  expect((await gateway.get('/queue')).body.items.map((item) => item.count)).toEqual([2, 1]);

  gateway.provider.set('a', () => '{"verdict":"good"}');
  await Promise.all([resolve(id), resolve(unnamed)]);
  const verdict = async (...args: Parameters<typeof ask>) =>
    JSON.parse(api.whole((await ask(...args)).body).text).verdict;
  expect(await verdict(task, '4', 'pr-1')).toBe('bad');
  expect(await verdict(task, '4', 'pr-2')).toBe('good');
  expect(await verdict(task, '2')).toBe('good');
});
