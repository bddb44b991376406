import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { configOf } from '../../src/config/load.ts';
import { BASE, BASE_YAML, folderOf, fromObject, fromYaml, mistakesOf, withRoute } from './folder.ts';

const LEVELS = ['low', 'medium', 'high'];
const SCHEMA = { type: 'object', properties: { risk: { enum: LEVELS } }, required: ['risk'] };
const CONTRACT = { schema: SCHEMA, severity: { at: '/risk', levels: LEVELS } };
const PROMPT = { user: 'Rate {{ diff }}' };
const FIXTURE = { id: 'f', path: 'a.ts', diff: '+x', floor: 'high' };

const routeOf = async (route: object, files = {}) =>
  (await fromObject(withRoute(route), {}, files)).routes.get('review')!;

test('a contract of your own with the three levels and a prompt gets the shipped fixtures', async () => {
  const route = await routeOf({ contract: CONTRACT, prompt: PROMPT, notice: { risk: 'high', id: '{{queueId}}' } });
  expect(route.fixtures).toHaveLength(15);
  expect(route.notice?.({ queueId: 'q1', cause: '', requestText: () => '' }).content).toBe('{"risk":"high","id":"q1"}');
});

test('fixtures come from the shipped set, files and the list itself, and files are not filled from the environment', async () => {
  const files = {
    'a.json': JSON.stringify([{ ...FIXTURE, diff: '`${id}`' }]),
    'b.yaml': '- { id: g, path: p, diff: d, floor: High }',
  };
  const { fixtures } = await routeOf({ fixtures: ['shipped', 'a.json', 'b.yaml', { ...FIXTURE, id: 'h' }] }, files);
  expect(fixtures.slice(15)).toEqual([
    { ...FIXTURE, diff: '`${id}`' },
    { id: 'g', path: 'p', diff: 'd', floor: 'high' },
    { ...FIXTURE, id: 'h' },
  ]);
  expect((await routeOf({ fixtures: 'none' })).fixtures).toEqual([]);
});

test('a copy of the shipped file loads as your own', async () => {
  const copy = await routeOf({ fixtures: join(import.meta.dirname, '../../fixtures/review.json') });
  expect(copy.fixtures).toEqual((await routeOf({})).fixtures);
});

test("a built-in's user message stays when only the system message is given", async () => {
  const { prompt } = await routeOf({});
  expect((await routeOf({ prompt: { system: 'Be strict.' } })).prompt).toEqual({ ...prompt, system: 'Be strict.' });
  expect((await routeOf({ prompt: PROMPT })).prompt?.system).toBeUndefined();
});

test('files with CRLF, a BOM and blank lines at the end give the same route', async () => {
  const yaml = `${BASE_YAML}    contract: { schema: s.json, severity: { at: /risk, levels: [low, medium, high] } }
    fixtures: f.yaml
    prompt:
      system: prompts/system.md
      user: |
        Rate
        {{diff}}
`;
  const load = async (save: (text: string) => string) => {
    const files = {
      's.json': save(JSON.stringify(SCHEMA, null, '\t')),
      'f.yaml': save('- id: f\n  floor: low\n  diff: |\n    -a\n    +b\n'),
      'prompts/system.md': save('One.\nTwo.\n'),
    };
    const { contract, prompt, fixtures } = (await fromYaml(save(yaml), {}, files)).routes.get('review')!;
    return { hash: contract?.hash, prompt, fixtures };
  };
  const clean = await load((text) => text);
  expect(clean.prompt).toEqual({ system: 'One.\nTwo.', user: 'Rate\n{{diff}}\n' });
  expect(await load((text) => `\ufeff${text}\n\n`.replaceAll('\n', '\r\n'))).toEqual(clean);
});

test('a schema module, and what it imports, is read anew on each load', async () => {
  const typebox = new URL('../../node_modules/@sinclair/typebox/build/esm/index.mjs', import.meta.url);
  const cwd = folderOf({
    'schema.mjs': `import { Type } from '${typebox}'; import key from './key.cjs'; export const Reply = Type.Object({ [key]: Type.String() });`,
  });
  for (const key of ['before', 'after']) {
    writeFileSync(join(cwd, 'key.cjs'), `module.exports = '${key}';`);
    const config = await configOf(
      { ...BASE, ...withRoute({ contract: { schema: 'schema.mjs' }, fixtures: 'none' }) },
      { env: {}, cwd },
    );
    expect(config.routes.get('review')?.contract?.schema).toMatchObject({ required: [key] });
  }
});

const FILES = {
  'bad.json': `[\n${JSON.stringify(FIXTURE)},\n${JSON.stringify({ ...FIXTURE, id: 'g', floor: 'critical' })}\n]`,
  'map.json': '{"fixtures": []}',
  'wide.md': Buffer.from('\ufeffhello', 'utf16le'),
  'throws.mjs': 'throw new Error("broken")',
  'waits.mjs': 'await new Promise(() => {})',
  'class.mjs': 'export default new (class { type = "object" })()',
};

test.each([
  [{ fixtures: 'bad.json' }, 'bad.json:3: [1].floor: "critical" is not a level; expected one of low, medium, high'],
  [{ fixtures: 'map.json' }, 'map.json:1: expected a list of fixtures'],
  [{ fixtures: 'gone.json' }, 'routes.review.fixtures: cannot read gone.json'],
  [{ fixtures: [] }, 'at least 1'],
  [{ fixtures: [FIXTURE, FIXTURE] }, 'fixtures[1].id: another fixture'],
  [{ fixtures: [{ ...FIXTURE, floor: null }] }, 'any severity would pass'],
  [{ fixtures: [{ ...FIXTURE, ceiling: 'low' }] }, 'below its floor'],
  [{ fixtures: [{ ...FIXTURE, path: undefined }] }, "path: missing; the route's prompt has {{path}}"],
  [{ contract: { schema: SCHEMA }, prompt: PROMPT }, '"fixtures: none"'],
  [{ contract: { schema: SCHEMA }, prompt: PROMPT, fixtures: [FIXTURE] }, 'no severity'],
  [{ contract: CONTRACT }, 'need the route to have a prompt'],
  [{ contract: CONTRACT, fixtures: [FIXTURE] }, 'routes.review.prompt: missing'],
  [{ contract: { ...CONTRACT, tool: 'report' }, prompt: PROMPT }, 'params.tools: missing'],
  [{ contract: { ...CONTRACT, severity: { at: '/risk', levels: ['low', 'high'] } } }, 'contract.severity.levels: '],
  [{ contract: { ...CONTRACT, severity: { at: '/risk', levls: LEVELS } } }, 'did you mean "levels"?'],
  [{ contract: CONTRACT, prompt: PROMPT, notice: true }, 'expected a template'],
  [{ contract: CONTRACT, prompt: PROMPT, notice: { risk: 'low' } }, 'routes.review.notice: '],
  [{ contract: { schema: 'gone.mjs' } }, 'no such file'],
  [{ contract: { schema: 'throws.mjs' } }, 'cannot load throws.mjs: Error: broken'],
  [{ contract: { schema: 'waits.mjs' } }, 'did not finish loading'],
  [{ contract: { schema: 'class.mjs' } }, 'export a TypeBox schema'],
  [{ prompt: { user: 'Rate {{dif}}' } }, 'expected {{diff}} in it'],
  [{ prompt: { user: 'gone.md' } }, 'cannot read gone.md'],
  [{ prompt: { system: 'my prompt.md' } }, 'no such file'],
  [{ prompt: { system: 'wide.md' } }, 'save it as UTF-8'],
])('the route %j is one mistake: %s', async (route, message) => {
  expect(await mistakesOf(routeOf(route, FILES))).toEqual([expect.stringContaining(message)]);
});
