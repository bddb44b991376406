import { expect, test } from 'vitest';
import { preset } from '../../src/contract/presets/index.ts';
import { replyCases } from '../support/upstream.ts';
import { chat, useProvider } from './rig.ts';

const { ask } = useProvider();
const { contract } = preset('review')!;

test.each(replyCases)('$id: $expect', async (each) => {
  const request = chat(each.request, each.prompt);
  const outcome = await ask(each.upstream, { request });
  const verdict =
    outcome.kind === 'reply' && contract.judge(outcome.completion.choices, { requestText: () => request.text() });
  const delivered = verdict && verdict.kind === 'pass' ? JSON.parse(verdict.choices[0]!.content!) : undefined;
  expect(delivered).toEqual(each.value);
  expect(outcome.kind === 'fault').toBe(each.expect === 'failover');
});
