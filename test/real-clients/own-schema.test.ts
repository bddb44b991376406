// Agents that are given the user's own schema, on routes that take the contract from the request.
import { beforeAll, describe, expect, test } from 'vitest';
import type { Review } from '../../src/demo/reviewer.ts';
import { looping, toolCall } from './agent-model.ts';
import { claudeCode, codex } from './agents.ts';
import { stage } from './stage.ts';

const SCHEMA = JSON.stringify({
  type: 'object',
  properties: { severity: { enum: ['low', 'medium', 'high'] }, path: { type: 'string' }, reason: { type: 'string' } },
  required: ['severity', 'path', 'reason'],
  additionalProperties: false,
});

const AGENTS = [
  {
    ...codex,
    contract: 'request',
    after: `echo '${SCHEMA}' > schema.json
      codex -c model_provider=gate -c "model_providers.gate={name='gate',base_url='$OPENAI_BASE_URL',env_key='BOT_KEY'}" \
        exec --output-schema schema.json 'Review the change.'`,
    payload: (value: object) => JSON.stringify(value),
  },
  {
    ...claudeCode,
    contract: { schema: 'request', agent: true, tool: 'StructuredOutput' },
    after: `claude -p 'Review the change.' --json-schema '${SCHEMA}'`,
    payload: (value: object) => toolCall('StructuredOutput', value),
  },
];

describe.each(AGENTS)('$recipe', (agent) => {
  beforeAll(() => void agent.install());

  test('shows a finding under its own schema, and fails on a hold', async () => {
    const model = (change = {}) =>
      looping({ step: agent.step, write: (review: Review) => agent.payload({ ...review, ...change }) });
    const routes = { review: { models: ['model-a', 'model-b', 'model-c'], contract: agent.contract } };
    const { run, answer, held } = await stage({ ...agent, recipe: 'SDKs' }, model(), { routes });
    const found = await run();
    expect(found.code, found.output).toBe(0);
    expect(JSON.parse(found.stdout)).toMatchObject({ severity: 'high', reason: expect.stringContaining('SQL') });

    answer(model({ severity: 'warning' }));
    const failed = await run();
    const items = await held();
    expect(items, failed.output).toMatchObject([{ reason: 'violation' }]);
    expect(failed).toMatchObject({ code: 1, output: expect.stringContaining(items[0].id) });
  });
});
