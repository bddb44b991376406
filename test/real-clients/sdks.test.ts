import { dirname, resolve } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import type { Behaviour } from '../../src/demo/provider.ts';
import { type Review, review } from '../../src/demo/reviewer.ts';
import { looping, offersTools, toolCall } from './agent-model.ts';
import { fromCondaForge, fromNpm, fromPypi } from './install.ts';
import { stage } from './stage.ts';

const python = {
  language: 'Python',
  install: () => [fromPypi('openai==3.77.0', 'anthropic==2.25.0', 'openai-agents==0.30.0', 'pydantic-ai-slim==2.85.0')],
  script: () => `python '${resolve('test/real-clients/sdks.py')}'`,
};

const packages = () =>
  fromNpm(
    'openai@7.83.0',
    '@anthropic-ai/sdk@1.25.0',
    '@openai/agents@0.20.0',
    'ai@7.1.27',
    '@ai-sdk/openai@4.0.145',
    'zod@4.7.4',
  );
const node = {
  language: 'JavaScript',
  install: () => [fromCondaForge('nodejs=22'), packages()],
  // Run from the repository under review, so that it finds the pinned packages and not this project's.
  script: () =>
    `ln -sfn '${dirname(packages())}' node_modules; cp '${resolve('test/real-clients/sdks.mjs')}' .; node sdks.mjs`,
};

const SDKS = [
  ...[python, node].flatMap((runtime) => [
    { ...runtime, name: 'openai_sdk', recipe: 'SDKs', api: 'responses', turns: 1 },
    { ...runtime, name: 'anthropic_sdk', recipe: 'SDKs', api: 'messages', turns: 1 },
    { ...runtime, name: 'agents_sdk', recipe: 'SDKs', api: 'responses', turns: 2 },
  ]),
  { ...node, name: 'vercel_ai', recipe: 'SDKs', api: 'responses', turns: 2 },
  { ...python, name: 'pydantic_ai', recipe: 'pydantic-ai', api: 'responses', turns: 2 },
];

describe.each(SDKS)('$name in $language', ({ name, recipe, api, turns, install, script }) => {
  beforeAll(() => void install());

  const model = (change: object = {}): Behaviour => {
    const write = (sound: Review) =>
      name === 'pydantic_ai'
        ? toolCall('final_result', { ...sound, ...change })
        : JSON.stringify({ ...sound, ...change });
    const agent = looping({ step: () => toolCall('read_diff', {}), write });
    return (call) => (offersTools(call) || call.kind !== 'live' ? agent(call) : write(review(call.prompt)));
  };

  test.each(['whole', 'streamed'])('%s: shows a finding, and throws on a hold without a retry', async (mode) => {
    const after = `${script()} ${name} ${mode}`;
    const env = { OPENAI_AGENTS_DISABLE_TRACING: '1' };
    const { run, answer, calls, held } = await stage({ recipe, install, env, after }, model());
    const found = await run();
    expect(found.code, found.output).toBe(0);
    expect(JSON.parse(found.stdout)).toMatchObject({ severity: 'high', reason: expect.stringContaining('SQL') });
    expect(new Set(calls().map((call) => call.model)).size).toBe(1);

    answer(model({ severity: 'warning' }));
    const failed = await run();
    const items = await held();
    expect(items, failed.output).toMatchObject([{ reason: 'violation', count: 1 }]);
    expect(failed).toMatchObject({ code: 1, stdout: '', output: expect.stringContaining(items[0].id) });
    expect(calls().map((call) => call.api)).toEqual(Array(2 * turns).fill(api));
  });
});
