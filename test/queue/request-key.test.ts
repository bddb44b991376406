import { hash } from 'node:crypto';
import { crc32 } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { protocolNamed } from '../../src/protocol/index.ts';
import { requestOf } from '../../src/protocol/request.ts';
import { RequestKey } from '../../src/queue/request-key.ts';
import { DIALECTS } from '../apis/dialects.ts';

const RUNS = { seed: 20, numRuns: 200 };

const keyOf = (api: any, body: any, more: any = {}) =>
  new RequestKey(
    { route: { name: 'review' }, client: 'bot', request: requestOf(protocolNamed(api), body), ...more },
    more.payloadTool,
  );
/** Whether the later request finds the item of the held one. */
const finds = (later: RequestKey, held: RequestKey) =>
  later.roughKeys.some((rough) => held.roughKeys.includes(rough)) &&
  later.sought.some((key) => [held.exact, ...held.aliases].includes(key));

const user = (content: unknown) => ({ role: 'user', content });
const dated = (day: string) => `--PR Info--\n\nToday's Date: ${day}\n\nTitle: 'A change'`;
const prAgent = (day: string, diff: string) => [
  { role: 'system', content: 'You are PR-Reviewer, a tool.' },
  user(`${dated(day)}\n\n${diff}`),
];
const files = (path: string, text: string) => JSON.stringify([{ fileName: path, promptContent: text }]);
const codeReviewGpt = (path: string, text: string) => [
  user(`You are an expert Go developer, your task is to review a set of pull requests.${files(path, text)}`),
];

/** Pairs of different diffs, many of which differ only in text that is ignored where a bot writes it. */
const line = fc.oneof(
  fc.constantFrom(
    ...['1', '2'].flatMap((n) => [
      dated(`2027-01-0${n}`),
      files(`/tmp/run${n}/a.go`, ''),
      `"metadata":{"run":${n}}`,
      `<environment_context><cwd>/tmp/run${n}</cwd>`,
    ]),
  ),
  fc.string({ unit: 'binary', maxLength: 4 }),
);
const differentDiffs = fc
  .tuple(line, line, line, fc.constantFrom('', 'x'.repeat(5000)))
  .filter(([, a, b]) => a !== b)
  .map(([before, a, b, after]) => [a, b].map((each) => `${before}\n${each}${after}`) as [string, string]);

test('the key of a request is the one that stored items have', () => {
  const body = { messages: [user('é')] };
  const bytes = Buffer.from(JSON.stringify(body));
  const rough = `review bot ${bytes.length} ${crc32(bytes)}`;
  const key = keyOf('chat', body, { ref: 'any' });
  expect(key.roughKeys).toContain(rough);
  expect(key.sought).toContain(`${rough} ${hash('sha256', bytes, 'base64url')}`);
});

describe.each(DIALECTS)('$name', ({ name, body, ran, tool }) => {
  const key = (turns: object[], fields = {}, more = {}) => keyOf(name, { ...body(turns), ...fields }, more);
  const tools = [tool('read', { type: 'object' })];
  let runs = 0;
  const agent = (turns: object[], ref?: string, more = {}) =>
    key(turns, { tools, metadata: { run: `${runs++}` } }, { ref, ...more });
  const task = [user('Review the change.')];
  const read = (diff: string) => [...task, ...ran({ id: 'call_1', name: 'read', arguments: {} }, diff)];

  test('a later run finds its item, whatever its day, checkout and metadata', () => {
    const run = { metadata: { run: '2' }, stream: true, model: 'other' };
    expect(finds(key(prAgent('2027-01-09', '+a'), run), key(prAgent('2027-01-06', '+a')))).toBe(true);
    const held = key(codeReviewGpt('/home/runner/work/shop/shop/src/a.go', '+a'));
    expect(finds(key(codeReviewGpt('/tmp/x1/src/a.go', '+a'), run), held)).toBe(true);
    const checkout = { folder: '/srv/é "1"', tree: 't' };
    expect(finds(key(codeReviewGpt('/srv/é "1"/src/a.go', '+a'), run, { checkout }), held)).toBe(true);
  });

  test('another path, setting or client is another request', () => {
    const at = (path: string, ...more: object[]) => key(codeReviewGpt(path, '+a'), ...more);
    expect(finds(at('/tmp/x/test/a.go'), at('/tmp/x/src/a.go'))).toBe(false);
    expect(finds(at('/srv/shop/billing/a.go'), at('/srv/shop/auth/a.go'))).toBe(false);
    expect(finds(at('/a.go', { temperature: 1 }), at('/a.go', { temperature: 0 }))).toBe(false);
    expect(finds(at('/a.go', {}, { client: 'other' }), at('/a.go'))).toBe(false);
  });

  test('no item is found for a different diff', () => {
    const requests = [
      (diff: string) => key([user(diff)]),
      (diff: string) => key(prAgent('2027-01-06', diff)),
      (diff: string) => key(codeReviewGpt('/tmp/run1/a.go', diff)),
      (diff: string) => agent(read(diff), undefined, { session: 'one' }),
      (diff: string) => agent(read(diff), 'pr-1'),
      (diff: string) => agent([user(`Review this:\n${diff}`)], 'pr-1'),
    ];
    fc.assert(
      fc.property(differentDiffs, fc.constantFrom(...requests), ([a, b], ask) => {
        expect(finds(ask(a), ask(a)) && !finds(ask(a), ask(b))).toBe(true);
      }),
      RUNS,
    );
  });

  test("an agent's first turn finds any turn's item by the same ref, tree and task, and no other way", () => {
    const checkout = { folder: '/a', tree: 'one' };
    for (const turns of [task, read('+a')]) {
      const held = agent(turns, 'pr-1', { checkout });
      expect(finds(agent(task, 'pr-1', { checkout: { ...checkout, folder: '/b' } }), held)).toBe(true);
      expect(finds(agent(task, 'pr-2', { checkout }), held)).toBe(false);
      expect(finds(agent(task, 'pr-1', { checkout: { ...checkout, tree: 'two' } }), held)).toBe(false);
      expect(finds(agent([user('Review the tests.')], 'pr-1', { checkout }), held)).toBe(false);
      expect(finds(agent(task), agent(turns))).toBe(false);
    }
    const sameBytes = (ref: string) => key(task, { tools }, { ref });
    expect(finds(sameBytes('pr-2'), sameBytes('pr-1'))).toBe(false);
  });

  test('with no ref, a later turn finds only what its own run had held', () => {
    const listed = read('M package.json');
    expect(finds(agent(listed), agent(listed))).toBe(false);
    const sameBytes = (session: string) => key(listed, { tools }, { session });
    expect([finds(sameBytes('one'), sameBytes('one')), finds(sameBytes('two'), sameBytes('one'))]).toEqual([
      true,
      false,
    ]);
  });

  test('with no ref, a request whose model may yet read the diff takes no answer, unless the first release stored it', () => {
    const takes = (each: RequestKey) => each.fits({ sameKey: each.exact });
    const report = tool('report', { type: 'object' });
    const link = (url: string) =>
      ({
        chat: key(task, { web_search_options: {} }),
        responses: key([user([{ type: 'input_file', file_url: url }])]),
        messages: key([user([{ type: 'document', source: { type: 'url', url } }])]),
      })[name];
    const waiting = [
      key(task, { tools }),
      key(task, { tools: [...tools, report] }, { payloadTool: 'report' }),
      key([...task, { role: 'assistant', content: '{' }], { tools }),
      link('https://git.example.com/pull/7.diff'),
    ];
    expect(waiting.map(takes)).toEqual(waiting.map(() => false));
    expect([key(task), key(task, { tools: [report] }, { payloadTool: 'report' })].map(takes)).toEqual([true, true]);

    const bytes = Buffer.from(JSON.stringify({ ...body(task), tools }));
    const sameKey = `review bot ${bytes.length} ${crc32(bytes)} ${hash('sha256', bytes, 'base64url')}`;
    for (const each of [key(task, { tools }), key(task, { tools }, { ref: 'pr-1' })])
      expect(each.sought.includes(sameKey) && each.fits({ sameKey })).toBe(true);
  });

  test.each([
    (cwd: string) => `<environment_context>\n  <cwd>${cwd}</cwd>\n</environment_context>`,
    (cwd: string) => `The following deferred tools are here.\n - Primary working directory: ${cwd}\n`,
  ])("an agent's folder counts from its checkout down (%#)", (surroundings) => {
    const at = (cwd: string, folder?: string) =>
      agent([user(surroundings(cwd)), ...task], 'pr-1', { checkout: folder && { folder, tree: 'one' } });
    expect(finds(at('/b/auth', '/b'), at('/a/auth', '/a'))).toBe(true);
    expect(finds(at('/a/billing', '/a'), at('/a/auth', '/a'))).toBe(false);
    expect(finds(at('/tmp/two', undefined), at('/home/runner/work/shop/shop', undefined))).toBe(true);
    expect(finds(at('/srv/billing', undefined), at('/srv/auth', undefined))).toBe(false);
  });

  test('a second question in a conversation is a task of its own', () => {
    const second = [...read('+a'), { role: 'assistant', content: 'Fine.' }, user('And the tests?')];
    expect(finds(agent(second, 'pr-1'), agent(read('+a'), 'pr-1'))).toBe(false);
    expect(finds(agent(task, 'pr-1'), agent(second, 'pr-1'))).toBe(false);
  });
});

test('what Responses keeps at the provider counts as unread', () => {
  const inConversation = keyOf('responses', { conversation: 'conv_1', input: 'Review the last diff.' });
  expect(inConversation.fits({ sameKey: inConversation.exact })).toBe(false);
  const referring = (id: string) =>
    keyOf(
      'responses',
      { tools: [{ type: 'web_search' }], input: [{ type: 'item_reference', id }, user('Review that.')] },
      { ref: 'pr-1' },
    );
  expect([finds(referring('a'), referring('a')), finds(referring('b'), referring('a'))]).toEqual([true, false]);
});
