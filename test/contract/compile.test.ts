import { Type } from '@sinclair/typebox';
import { Value } from '@sinclair/typebox/value';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { ContractError, compileContract } from '../../src/contract/compile.ts';
import { absentFrom } from '../../src/contract/search.ts';
import { ContractSpec } from '../../src/contract/spec.ts';
import { codesOf, judged, list, object, outcome, said, seeded } from './replies.ts';

const schema = object({
  findings: list(object({ risk: { type: 'number' }, confidence: {}, file: { type: ['string', 'null'] } })),
});
const severity = { at: '/findings/*/risk', levels: { low: [1, 2], medium: [3], high: [4, 5] } };
const risks = (...each) => ({ findings: each.map((risk) => ({ risk })) });

function compiled(spec) {
  expect([...Value.Errors(ContractSpec, spec)]).toEqual([]);
  return compileContract(spec);
}

describe('schemas', () => {
  it.each(['draft-7', 'draft-2020-12'] as const)("applies zod's export for %s", (target) => {
    const shape = z.object({
      label: z.enum(['bug', 'billing']),
      email: z.email(),
      id: z.ulid(),
      pair: z.tuple([z.string(), z.number()]),
      owner: z.object({ name: z.string() }).meta({ id: 'Owner' }).nullable(),
    });
    const contract = compiled({ schema: z.toJSONSchema(shape, { target }) });
    const good = {
      label: 'bug',
      email: 'a@example.com',
      id: '01ARZ3NDEKTSV4RRFFQ69G5FAV',
      pair: ['a', 1],
      owner: null,
    };
    expect(outcome(contract, good)).toBe('pass');
    expect(outcome(contract, { ...good, label: 'x', id: '!', pair: ['a', '1'], owner: {} })).toBe(
      'enum:label pattern:id type:pair/* missing:owner/name',
    );
  });

  it("applies pydantic's references, discriminators and formats, and fills in no default", () => {
    const contract = compiled({
      schema: {
        $defs: { Bug: object({ kind: { const: 'bug' }, level: { enum: ['low', 'high'] } }, { title: 'Bug' }) },
        ...object({
          item: {
            oneOf: [{ $ref: '#/$defs/Bug' }],
            discriminator: { propertyName: 'kind', mapping: { bug: '#/$defs/Bug' } },
          },
          id: { type: 'string', format: 'uuid4' },
          file: { type: 'string', format: 'path', default: 'a', pattern: '^[a-z]\\_', 'x-order': 1 },
        }),
      },
      severity: { at: '/item/level', levels: ['low', 'high'] },
    });
    const value = { item: { kind: 'bug', level: 'high' } };
    expect(judged(contract, [said(value)]).answers).toEqual([{ value, level: 1 }]);
    expect(outcome(contract, { ...value, id: 'x', file: 'b' })).toBe('format:id pattern:file');
  });

  it("reports TypeBox's union of literals as one enum, and reads its tuples", () => {
    const label = Type.Union([Type.Literal('a'), Type.Literal('b')]);
    const contract = compiled({ schema: Type.Object({ label, pair: Type.Tuple([Type.Number()]) }) });
    expect(judged(contract, [said({ label: 1, pair: [1] })]).violations).toMatchObject([
      { code: 'enum:label', message: '"/label" is 1, and must be one of "a", "b".' },
    ]);
    expect(outcome(contract, { label: 'a', pair: ['1'] })).toBe('type:pair/*');
  });

  it('takes no inherited property for a key, and no overflow for a number', () => {
    expect(outcome(compiled({ schema: { required: ['constructor'] } }), {})).toBe('missing:constructor');
    expect(outcome(compiled({ schema: { type: 'number' } }), '1e999')).toBe('type');
  });

  it('refuses a long reply to a recursive schema at its first fault', () => {
    const contract = compiled({ schema: list({ $ref: '#' }) });
    expect(outcome(contract, Array(40_000).fill(1))).toBe('type:*');
  });

  it('changes the hash with what is accepted or how it ranks, but not with the order of keys', () => {
    const reversed = { ...severity, levels: Object.fromEntries(Object.entries(severity.levels).reverse()) };
    const changes = [
      {},
      { format: 'yaml' },
      { tool: 't' },
      { severity },
      { severity: reversed },
      { grounded: ['/findings/*/file'] },
      { schema: {} },
    ];
    expect(new Set(changes.map((change) => compiled({ schema, ...change }).hash)).size).toBe(changes.length);
    expect(compiled({ schema: { properties: schema.properties, type: 'object' } }).hash).toBe(
      compiled({ schema }).hash,
    );
  });
});

describe('mistakes in a spec', () => {
  const levels = (each) => ({ severity: { ...severity, levels: each } });
  const labels = object({ label: { enum: ['a', 'b', 'c'] } });

  it.each([
    [{ schema: object({ a: { type: 'string', minLenght: 3 } }) }, 'schema', /minLenght/],
    [{ schema: object({ a: { type: 'string', format: 'emial' } }) }, 'schema', /emial/],
    [{ schema: object({ a: { type: 'strnig' } }) }, 'schema.properties.a.type', /must be/],
    [{ schema: { $ref: 'other.json' } }, 'schema', /other.json/],
    [{ schema: { $async: true } }, 'schema.$async', /not supported/],
    [{ schema: { $schema: 'http://json-schema.org/draft-04/schema#' } }, 'schema.$schema', /draft-07/],
    [{ format: 'yaml', tool: 'report' }, 'format', /JSON/],
    [{ format: 'text' }, 'format', /string/],
    [{ severity: { ...severity, at: '/findings/*/rsik' } }, 'severity.at', /has risk, confidence/],
    [{ severity: { ...severity, at: '/findings/risk' } }, 'severity.at', /write \*/],
    [{ severity: { ...severity, at: 'risk' } }, 'severity.at', /JSON pointer/],
    [{ severity: { ...severity, where: { '/findings/*/sure': [1] } } }, 'severity.where./findings/*/sure', /no "sure"/],
    [
      { severity: { ...severity, where: { '/findings/*/risk': ['1'] } } },
      'severity.where./findings/*/risk',
      /never allows/,
    ],
    [
      { schema: {}, severity: { ...severity, where: { '/other/*/sure': [1] } } },
      'severity.where./other/*/sure',
      /same list/,
    ],
    [levels({ low: [1], high: [1, 2] }), 'severity.levels.high', /twice/],
    [levels({ low: 'any', high: [2] }), 'severity.levels.low', /never low/],
    [levels({ 2: [2], 1: [1] }), 'severity.levels.1', /list/],
    [levels({ low: [1], high: { min: 3, max: 2 } }), 'severity.levels.high', /no number/],
    [{ schema: labels, severity: { at: '/label', levels: ['a', 'b'] } }, 'severity.levels', /"c".*no level/],
    [{ grounded: ['/findings/*/flie'] }, 'grounded.0', /flie/],
  ])('refuses %j', (change: any, path, message) => {
    const compile = () => compileContract({ schema, ...change });
    expect(compile).toThrow(ContractError);
    expect(compile).toThrow(message);
    expect(compile).toThrow(expect.objectContaining({ path: path.split('.') }));
  });
});

describe('severity', () => {
  it.each([
    [risks(1, 5, 3), 'high'],
    [risks(2, 3), 'medium'],
    [risks(), 'low'],
    [risks(5, 0), 'level:findings/*/risk'],
    [{ findings: [{}] }, 'missing:findings/*/risk'],
    [{}, 'missing:findings/*/risk'],
  ])('reads %j as %s', (reply, expected) => {
    expect(outcome(compiled({ schema, severity }), reply)).toBe(expected);
  });

  it('reads inverted scales, booleans, ranges and "any finding counts"', () => {
    const read = (at, levels, replies) =>
      replies.map((reply) => outcome(compiled({ schema: {}, severity: { at, levels } }), reply));
    expect(read('/*', [3, 2, 1], [[3, 1], [3]])).toEqual(['1', '3']);
    expect(read('/ok', { fine: [true], bad: [false] }, [{ ok: false }, { ok: 'false' }])).toEqual(['bad', 'level:ok']);
    expect(read('', { low: { min: 0, max: 7 }, high: { min: 7 } }, [6.9, 7, -1])).toEqual(['low', 'high', 'level']);
    expect(read('/all/*', { clean: [], found: 'any' }, [{ all: [] }, { all: [{}] }, { all: null }])).toEqual([
      'clean',
      'found',
      'missing:all/*',
    ]);
  });

  it("counts a finding under the bot's cut as unseen, and one that the cut cannot read as a violation", () => {
    const contract = compiled({
      schema,
      severity: { ...severity, where: { '/findings/*/confidence': { above: 0.5 } } },
    });
    const beside = (confidence) =>
      outcome(contract, {
        findings: [
          { risk: 3, confidence: 1 },
          { risk: 5, confidence },
        ],
      });
    expect([0.6, 0.5, undefined, '0.9'].map(beside)).toEqual([
      'high',
      'medium',
      'missing:findings/*/confidence',
      'type:findings/*/confidence',
    ]);
  });
});

it('does not take a value of another type for one that a listed filter leaves out', () => {
  const contract = compiled({ schema, severity: { ...severity, where: { '/findings/*/confidence': [1] } } });
  const read = (confidence) => outcome(contract, { findings: [{ risk: 5, confidence }] });
  expect([1, 2, '1'].map(read)).toEqual(['high', 'low', 'type:findings/*/confidence']);
});

describe('grounded', () => {
  const contract = compiled({ schema, grounded: ['/findings/*/file'] });
  const files = (...each) => ({ findings: each.map((file) => ({ file })) });

  it('passes values that stand in the request, and those that the schema lets be absent', () => {
    expect(outcome(contract, files('src/data.ts', 'data.ts\n', null, undefined), '+++ b/src/data.ts')).toBe('pass');
  });

  it.each(['src/other.ts', 'a.ts', 'src/data.t', '', ' '])('refuses %j', (file) => {
    expect(outcome(contract, files('src/data.ts', file), '+++ b/src/data.ts')).toBe('ungrounded:findings/*/file');
  });

  it('refuses an absent value that the schema says nothing about', () => {
    expect(outcome(compiled({ schema: {}, grounded: ['/flie'] }), { file: 'a' }, 'a')).toBe('ungrounded:flie');
  });

  it('finds the one invented file among thousands in a request of a megabyte', () => {
    const names = Array.from({ length: 5000 }, (_, index) => `src/part${index}.ts`);
    const request = names.map((name) => `${name}\n${'+ const x = 1;\n'.repeat(13)}`).join('');
    expect(judged(contract, [said(files(...names, 'src/part5000.ts'))], request).violations).toMatchObject([
      { code: 'ungrounded:findings/*/file', message: expect.stringContaining('part5000') },
    ]);
  });

  it('searches as a regular expression with word boundaries would, for few phrases or many', () => {
    const text = (constraints) => fc.string({ unit: fc.constantFrom(...'ab/ 中'), size: 'max', ...constraints });
    const phrases = fc.array(text({ minLength: 1, maxLength: 5 }), { maxLength: 64, size: 'max' });
    fc.assert(
      fc.property(text({ maxLength: 300 }), phrases, (request, each) => {
        const absent = each.filter((phrase) => !new RegExp(phrase.replace(/^(?=\w)|(?<=\w)$/g, '\\b')).test(request));
        expect(absentFrom(request, each)).toEqual(absent);
      }),
      seeded,
    );
  });
});

describe('tool arguments', () => {
  const contract = compiled({ schema, severity, tool: 'report' });
  const call = (value, name = 'report') => ({
    id: 'c',
    type: 'function',
    function: { name, arguments: said(value).content },
  });
  const calling = (...toolCalls) => judged(contract, [said('This looks fine.', { toolCalls, finish: 'tool_calls' })]);

  it('ranks a choice by its worst call, and delivers the calls without the prose', () => {
    const calls = [call(risks(1)), call(risks(5)), call(risks(3))];
    expect(calling(...calls)).toMatchObject({
      answers: [{ level: 2 }],
      choices: [{ content: null, toolCalls: calls }],
    });
  });

  it('holds a reply with any bad call, another tool or no call', () => {
    expect(codesOf(calling(call(risks(1)), call(risks('high'))))).toEqual(['type:findings/*/risk']);
    expect(codesOf(calling(call(risks(1)), call({}, 'approve')))).toEqual(['uncovered_tool_call']);
    expect(codesOf(calling(call('```json\n{}\n```')))).toEqual(['unparseable']);
    expect(outcome(contract, risks(1))).toBe('missing_tool_call');
  });

  it("writes a person's answer as a call", () => {
    expect(judged(contract, [contract.compose(risks(3))]).answers).toEqual([{ value: risks(3), level: 1 }]);
  });
});

describe('bare labels', () => {
  const contract = compiled({
    schema: { enum: ['text', 'bug'] },
    format: 'text',
    severity: { at: '', levels: ['text', 'bug'] },
  });

  it.each([
    ['bug\n', 'bug'],
    ['```bug```', 'bug'],
    ['```text\nbug\n```', 'bug'],
    ['```text\n```', 'text'],
    ['<think>text?</think> bug', 'bug'],
    ['```bug\ntext\n```', 'enum'],
    ['Bug', 'enum'],
    ['bug.', 'enum'],
    ['"bug"', 'enum'],
  ])('reads %j as %s', (reply, expected) => {
    expect(outcome(contract, reply)).toBe(expected);
  });
});
