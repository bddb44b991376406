import { describe, expect, test } from 'vitest';
import { uniqueRequest } from '../support/gateway.ts';
import { DONE, delta, whole } from '../upstream/rig.ts';
import { startScripted } from './scripted.ts';

const error = (status: number, fields: object) => ({ status, body: { error: fields } });

test.each([
  ['a policy refusal', error(400, { code: 'cyber_policy', message: 'Not allowed.' }), 'refusal'],
  ['a guardrail', error(403, { code: 403, message: 'Request blocked: injection patterns detected' }), 'refusal'],
  ['an unreadable tool call', error(500, { message: "error parsing tool call: raw='{', err=EOF" }), 'violation'],
  ['a filter', { body: { choices: [{ finish_reason: 'PROHIBITED_CONTENT' }] } }, 'refusal'],
  ['prose with no finish', { sse: [delta({ content: 'This is a critical SQL injection' }), DONE] }, 'violation'],
])('%s is held after one call, and no fallback is asked', async (_name, play, reason) => {
  const gateway = await startScripted(play);
  expect((await gateway.chat(uniqueRequest())).body.error).toMatchObject({ code: 'held_for_review', reason });
  expect(gateway.calls()).toEqual({ first: 1, spare: 0 });
});

describe('with no contract', () => {
  const settings = {
    routes: { review: { models: ['first'], contract: 'none' }, other: { models: ['spare'], contract: 'none' } },
  };
  const asked = () => uniqueRequest(undefined, { model: 'review' });

  test.each([
    [400, { code: 'unsupported_value', param: 'messages[0].role' }, 400],
    [400, { code: 'cyber_policy', param: null }, 400],
    [400, { code: 'content_filter', param: 'prompt' }, 400],
    [400, { code: 'tool_use_failed', param: null }, 400],
    [429, { code: 'insufficient_quota', param: null }, 502],
  ])("the client gets the provider's %i %j", async (status, fields, expected) => {
    const gateway = await startScripted(error(status, { message: 'No.', ...fields }), settings);
    expect(await gateway.chat(asked())).toMatchObject({ status: expected, body: { error: fields } });
  });
});

test('a client of the older functions gets its function_call back', async () => {
  const function_call = { name: 'report', arguments: '{"label":"bug"}' };
  const schema = { type: 'object', required: ['label'], properties: { label: { enum: ['bug'] } } };
  const fixtures = [
    {
      id: 'one',
      request: { serial: 1, messages: [{ role: 'user', content: 'Hi.' }], functions: [{ name: 'report' }] },
      expect: { '/label': 'bug' },
    },
  ];
  const routes = {
    review: { models: ['first'], contract: { schema, tool: 'report' }, fixtures },
    other: { models: ['spare'], contract: 'none' },
  };
  const gateway = await startScripted(whole({ content: null, function_call }), { routes });
  const reply = await gateway.chat(uniqueRequest(undefined, { model: 'review', functions: [{ name: 'report' }] }));
  expect(reply.body.choices).toEqual([
    {
      index: 0,
      message: { role: 'assistant', content: null, refusal: null, function_call },
      logprobs: null,
      finish_reason: 'function_call',
    },
  ]);
});
