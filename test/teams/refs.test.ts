import fc from 'fast-check';
import { pino } from 'pino';
import { expect, test } from 'vitest';
import { competent } from '../../src/demo/behaviours.ts';
import { refMatcher } from '../../src/usage/ref.ts';
import { SECRET, startReceiver } from '../alerts/receiver.ts';
import { operatorOf } from '../cli/shell.ts';
import { eventually, startGateway, uniqueRequest } from '../support/gateway.ts';

const PULL = 'https://git.example/shop/api/pull/';
/** As curl sends it, in UTF-8. */
const withRef = (ref: string) => ({ 'x-canarygate-ref': Buffer.from(ref).toString('latin1') });
const settings = { routes: { review: { models: ['a'], fixtures: 'none' } }, canary: { probes: 'off' } };

test('a held item is found by any ref that it came under, and the ref is in the log and the alert', async () => {
  const receiver = await startReceiver('webhook');
  const lines: any[] = [];
  const gateway = await startGateway(
    { a: () => 'Fine!' },
    {
      settings: { ...settings, alerts: [{ type: 'webhook', url: (receiver.sink as any).url, secret: SECRET }] },
      settle: false,
      log: pino({}, { write: (line) => void lines.push(JSON.parse(line)) }),
    },
  );
  const hold = async (ref: string, request = uniqueRequest()) =>
    (await gateway.chat(request, withRef(ref))).body.error.queue_id;
  const odd = `${PULL}12@Größe\u009b2J\u202e`;
  const same = uniqueRequest();
  const ids = [await hold(odd, same), await hold(`${PULL}123@3f2a1b7`), await hold(`${PULL}12@9c1d2e3`)];
  expect(await hold(`${PULL}40`, same)).toBe(ids[0]);
  await gateway.chat();

  const search = async (query: Record<string, string>) =>
    (await gateway.get(`/queue?${new URLSearchParams(query)}`)).body;
  expect((await search({ ref: 'PULL/12' })).items.map(({ id }) => id)).toEqual([ids[0], ids[2]]);
  expect((await search({ ref: 'pull/40' })).items).toMatchObject([{ ref: odd, laterRefs: [`${PULL}40`], count: 2 }]);
  expect(await search({ ref: 'shop', limit: '2' })).toMatchObject({ total: 3, next: ids[1] });
  expect(await search({ ref: 'shop', cursor: ids[1] })).toMatchObject({ items: [{ id: ids[2] }], next: null });
  expect((await search({ ref: ' ' })).error.param).toBe('ref');
  expect(lines.find(({ msg }) => msg === 'held')).toMatchObject({ queueId: ids[0], ref: odd });

  const canarygate = operatorOf(gateway.url);
  const { stdout } = await canarygate('queue', 'list', '--ref', 'größe');
  expect(stdout).toContain(`${PULL}12@Größe`);
  expect(stdout).not.toMatch(/[\u009b\u202e]|pull\/123/);
  expect((await canarygate('queue', 'dismiss', '--all', '--ref', 'pull/12')).stdout).toContain('Dismissed 2 of 2');
  expect((await search({ ref: 'shop', status: 'dismissed' })).items.map(({ id }) => id)).toEqual([ids[2], ids[0]]);

  gateway.advance(2000);
  await eventually(() => expect(receiver.accepted()[0].data.items[0].ref).toBe(odd));
  expect(receiver.accepted()[0].message.evidence[1]).toContain(`, for ${PULL}12@Größe 2J`);
});

test('the recall list names the changes to review again, beside deliveries stored with no ref', async () => {
  const gateway = await startGateway({ a: competent }, { settings, settle: false });
  const { ledger, registry } = gateway.service.app;
  ledger.record(registry.upstreams.get('a')!.endpoint, [Date.now(), 'req_old', 'bot', 'review', 'a', 'low', null]);
  for (const ref of [`${PULL}1`, `${PULL}12`, `${PULL}1`]) await gateway.chat(uniqueRequest(), withRef(ref));
  await gateway.post('/halt', { model: 'a', reason: 'Odd replies' });

  const { items, changes } = (await gateway.get('/models/a/recall')).body;
  expect(items.map(({ ref }) => ref)).toEqual([undefined, `${PULL}1`, `${PULL}12`, `${PULL}1`]);
  expect(changes).toMatchObject([
    { ref: `${PULL}1`, deliveries: 2, firstAt: items[1].at },
    { ref: `${PULL}12`, deliveries: 1 },
  ]);
  expect((await gateway.get('/models/a/recall?ref=none')).body).toMatchObject({ items: [], changes: [] });
  const { stdout } = await operatorOf(gateway.url)('recall', 'a', '--ref', 'pull/1');
  expect(stdout).toMatch(/1 change to review again\n.*\n.* 2 +https:\S+pull\/1\n/);
});

test('a ref of 512 bytes is kept whole, a longer one is refused, and no provider gets either', async () => {
  const gateway = await startGateway({ a: competent }, { settings, settle: false });
  const longest = 'é'.repeat(256);
  await gateway.chat(uniqueRequest(), withRef(longest));
  await gateway.chat(uniqueRequest(), { 'x-canarygate-ref': 'café, in Latin-1' });
  const { status, body } = await gateway.chat(uniqueRequest(), withRef(`${longest}x`));
  expect([status, body.error.code]).toEqual([400, 'invalid_ref']);
  expect((await gateway.get('/models/a/recall')).body.changes).toMatchObject([
    { ref: longest },
    { ref: 'café, in Latin-1' },
  ]);
  expect(gateway.liveCalls().map(({ headers }) => headers['x-canarygate-ref'])).toEqual([undefined, undefined]);
});

test('any text is searched for as it stands', () => {
  const property = fc.property(fc.string({ minLength: 1 }), (text) => {
    expect(refMatcher(text)(`<${text}>`)).toBe(true);
    expect(refMatcher(`${text}!`)('\u00e9')).toBe(false);
  });
  fc.assert(property, { seed: 1 });
  expect(refMatcher('3f2a1')('main@3f2a17c')).toBe(true);
});
