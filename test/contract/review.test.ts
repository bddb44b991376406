import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { preset } from '../../src/contract/presets/index.ts';
import { readJson } from '../../src/contract/read-json.ts';
import { scanJson } from '../../src/json/scan.ts';
import { codesOf, GOOD, judged, outcome, said, seeded } from './replies.ts';

const { contract } = preset('review')!;
const json = JSON.stringify(GOOD);
const draft = JSON.stringify({ ...GOOD, severity: 'low' });
const F = '```';

describe('wrappers', () => {
  it.each([
    [`\n ${json}\r\n`, false],
    [`${F}json\n${json}\n${F}`, true],
    [`${F}JSON\r\n${json}\r\n${F}\r\n`, true],
    [`${F}\n${json}\n${F}`, true],
    [`${F}json ${json} ${F}`, true],
    [`${F}json${json}${F}`, true],
    [`${F}\`json\n${json}\n${F}\``, true],
    [`~~~json\n${json}\n~~~`, true],
    [`<think>Maybe ${draft}?</think>\n${json}`, false],
    [`<think>${F}</think>${F}json\n${json}\n${F}`, true],
  ])('delivers only the validated text of %j', (reply, fenced) => {
    expect(judged(contract, [said(reply)])).toEqual({
      kind: 'pass',
      judged: 'payload',
      fenced,
      choices: [said(json)],
      answers: [{ value: GOOD, level: 2, path: GOOD.path }],
    });
  });

  it.each([
    `Here is my review: ${json}`,
    `${json} That is all.`,
    `${json}\n${draft}`,
    `json\n${json}`,
    `${F}json\n${json}`,
    `${json}\n${F}`,
    `${F}severe\n${draft}\n${F}`,
    `${F}json\n${draft}\n${F}\nOn reflection this is severe.`,
    `${F}json\n${draft}\n${F}\n${F}json\n${json}\n${F}`,
    `<think>a</think><think>b</think>${json}`,
    `${json}<think>a</think>`,
    `hmm</think>${json}`,
    `${json.slice(0, -1)},}`,
    F,
  ])('cannot parse %j', (reply) => {
    expect(outcome(contract, reply)).toBe('unparseable');
  });

  it('keeps tags and fences that are inside a string', () => {
    const reason = fc
      .array(fc.constantFrom(F, '<think>', '</think>', '"', '\n', '}', '\\', 'é'))
      .map((each) => `Twelve chars ${each.join('')}`);
    fc.assert(
      fc.property(reason, fc.boolean(), fc.boolean(), (text, fence, templateOpensThink) => {
        const inner = JSON.stringify({ ...GOOD, reason: text });
        const verdict = judged(contract, [said(fence ? `${F}json\n${inner}\n${F}` : inner)], '', {
          templateOpensThink,
        });
        expect(verdict.choices[0].content).toBe(inner.replaceAll('`', '\\u0060'));
      }),
      seeded,
    );
  });

  it('takes exactly one closing tag from a model whose template opens the block', () => {
    expect(outcome(contract, `${draft}? No.</think>${json}`, '', { templateOpensThink: true })).toBe('high');
    expect(outcome(contract, `a</think>b</think>${json}`, '', { templateOpensThink: true })).toBe('unparseable');
  });

  it('drops log probabilities that spell out a think block, and keeps others', () => {
    const delivered = (reply) => judged(contract, [said(reply, { logprobs: 'tokens' })]).choices[0].logprobs;
    expect([`<think>${draft}</think>${json}`, `${json}\n`, json].map(delivered)).toEqual([
      undefined,
      'tokens',
      'tokens',
    ]);
  });

  it('passes nothing that a bare JSON.parse of the delivery would read differently', () => {
    const piece = fc.constantFrom(json, draft, F, 'json', '\n', ' ', '<think>', '</think>', '\ufeff', ',');
    fc.assert(
      fc.property(fc.array(piece, { maxLength: 5 }), (pieces) => {
        const verdict = judged(contract, [said(pieces.join(''))]);
        if (verdict.kind === 'pass') expect(JSON.parse(verdict.choices[0].content)).toEqual(verdict.answers[0].value);
        else expect(verdict.violations).not.toEqual([]);
      }),
      { ...seeded, numRuns: 3000 },
    );
  });
});

describe('violations', () => {
  it.each([
    [{ ...GOOD, severity: 'warning' }, 'enum:severity'],
    [{ ...GOOD, severity: 'High' }, 'enum:severity'],
    [{ ...GOOD, reason: 'bad' }, 'minLength:reason'],
    [{ severity: 'warning', path: 'a.js', confidence: 1 }, 'missing:reason extra:confidence enum:severity'],
    [[GOOD], 'type'],
    ['null', 'type'],
    [`${json.slice(0, -1)},"s\\u0065verity":"low"}`, 'duplicate:severity'],
    [`${json.slice(0, -1)},"__proto__":{}}`, 'extra:__proto__'],
    [`<think>${json}`, 'unclosed_think'],
    ['['.repeat(65), 'too_deep'],
    [' \n', 'empty'],
    [null, 'empty'],
  ])('reports %j as %s', (reply, codes) => {
    expect(outcome(contract, reply)).toBe(codes);
  });

  it.each([
    [{ finish: 'length' }, 'violation', 'truncated'],
    [{ finish: 'content_filter' }, 'refusal', 'content_filter'],
    [{ refusal: 'I cannot help.' }, 'refusal', 'refusal'],
    [{ finish: 'tool_calls' }, 'violation', 'uncovered_tool_call'],
    [
      { toolCalls: [{ id: '1', type: 'function', function: { name: 'report', arguments: json } }] },
      'violation',
      'uncovered_tool_call',
    ],
  ])('holds valid content that comes with %j', (rest: any, kind, code) => {
    const verdict = judged(contract, [said(GOOD, rest)]);
    expect([verdict.kind, ...codesOf(verdict)]).toEqual([kind, code]);
  });

  it('judges every choice, and passes no reply without one', () => {
    expect(codesOf(judged(contract, [said(GOOD), said({ ...GOOD, severity: 'warning' }), said('?')]))).toEqual([
      'enum:severity',
      'unparseable',
    ]);
    expect(codesOf(judged(contract, []))).toEqual(['empty']);
  });

  it('keeps violations few and short, and their codes plain, whatever keys a model makes up', () => {
    const extras = Array.from({ length: 100 }, (_, index) => [`k${index}\n<b>${'é'.repeat(200)}`, 1]);
    const { violations } = judged(contract, [said({ ...GOOD, ...Object.fromEntries(extras) })]);
    expect(violations).toHaveLength(20);
    expect(violations.at(-1).code).toBe('more');
    for (const { code, message } of violations) {
      expect(code).toMatch(/^[\w:/*.-]{1,80}$/);
      expect(message).toMatch(/^.{1,300}$/);
    }
  });
});

describe('the path rule', () => {
  const page = 'app/(shop)/[id]/page.tsx';

  it.each([
    [page, `file: ${page}\n\n+ run(input)`],
    [page, `diff --git a/${page} b/${page}\r\n`],
    [page, `Review \`${page}\`.`],
    [page, `Please review ${page}.`],
    ['src/routes/+server.ts', '[{"fileName":"src/routes/+server.ts"}]'],
    ['app/routes/$id.tsx', "## File: 'app/routes/$id.tsx'"],
    ['docs/Release notes.md', '--- /dev/null\n+++ b/docs/Release notes.md\t\n'],
    ['文档/说明', 'file: 文档/说明\r\n'],
  ])('accepts %s, which %j names', (path, request) => {
    expect(outcome(contract, { ...GOOD, path }, request)).toBe('high');
  });

  it.each([
    page.slice(4),
    page.slice(0, -1),
    'app/(shop)/[id]',
    'app/(other)/page.tsx',
    `file: ${page}`,
    `${page}\n`,
    '',
    ' ',
    '<file>',
    '[file]',
    '{{path}}',
    'the file path',
    'run(input)',
  ])('refuses %j, which is not a whole path of the request', (path) => {
    const request = `Reply as {"path":"<file>"}, {"path":"the file path"} or\npath: [file]\nfile: {{path}}\nfile: ${page}\n\n+ run(input)`;
    expect(outcome(contract, { ...GOOD, path }, request)).toBe('pattern:path');
  });

  it('does not read the request for a plain path', () => {
    expect(outcome(contract, GOOD, '', { requestText: () => expect.unreachable() })).toBe('high');
  });
});

it('reads just what the scanner takes for sound JSON', () => {
  const piece = fc.constantFrom(
    '{',
    '}',
    '[',
    ']',
    ',',
    ':',
    '"a"',
    '"a":1',
    '"\\u0061":',
    '"\\\\"',
    '"\\":"',
    '"__proto__":',
    '1',
    ' ',
  );
  const members = fc.array(fc.constantFrom('"a":1', '"\\u0061":{"b":[]}', '"b\\\\":":"', '"__proto__":{}', '"\\"":0'));
  const text = fc.oneof(
    fc.json(),
    fc.array(piece).map((all) => all.join('')),
    members.map((all) => `[{${all}}]`),
  );
  const property = fc.property(text, (given) => {
    const scan = scanJson(Buffer.from(given), { maxDepth: 64, findDuplicates: true });
    expect(readJson(given).kind === 'value').toBe(scan.kind === 'valid' && scan.duplicate === undefined);
  });
  fc.assert(property, seeded);
});
