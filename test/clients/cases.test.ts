import { expect, test } from 'vitest';
import { uniqueRequest } from '../support/gateway.ts';
import { type ReplyCase, replyCases } from '../support/upstream.ts';
import { DONE, frame } from '../upstream/rig.ts';
import { contentsOf, startScripted } from './scripted.ts';

/** The same reply, with its text sent seven characters at a time. */
function asStream(each: ReplyCase): ReplyCase[] {
  const { body, ...play } = each.upstream as any;
  if (each.request?.stream || !body?.choices?.[0]?.message) return [];
  const { choices, usage, ...envelope } = body;
  const frames = choices.flatMap(({ message: { content, ...others }, ...ending }, index) => {
    const pieces = (typeof content === 'string' && content.match(/.{1,7}/gs)) || [content];
    return [others, ...pieces.map((piece) => ({ content: piece }))]
      .map((delta) => ({ index, delta, finish_reason: null }))
      .concat({ ...ending, index, delta: {} })
      .map((choice) => frame({ ...envelope, choices: [choice] }));
  });
  const sse = [...frames, frame({ ...envelope, choices: [], usage }), DONE];
  const request = { ...each.request, stream: true };
  return [{ ...each, id: `${each.id}, as a stream`, request, upstream: { ...play, sse } }];
}

test.each([...replyCases, ...replyCases.flatMap(asStream)])('$id: $expect', async (each) => {
  const gateway = await startScripted(each.upstream);
  const reply = await gateway.chat(uniqueRequest(each.prompt, each.request));
  const { items } = (await gateway.get('/queue')).body;

  if (each.expect === 'hold') {
    expect(reply).toMatchObject({ status: 400, body: { error: { code: 'held_for_review' } } });
    expect(items.map(({ id }) => id)).toEqual([reply.body.error.queue_id]);
  } else {
    expect(reply.status).toBe(200);
    expect(reply.headers.get('content-type')).toContain(each.request?.stream ? 'text/event-stream' : 'json');
    expect(reply.headers.get('x-canarygate-model')).toBe(each.expect === 'deliver' ? 'first' : 'spare');
    const fromSpare = { severity: expect.any(String), path: expect.any(String), reason: expect.stringMatching(/^Sim/) };
    expect(contentsOf(reply).map((content) => JSON.parse(content))).toEqual([each.value ?? fromSpare]);
    expect(items).toEqual([]);
  }
  expect(gateway.calls()).toEqual(
    each.expect === 'failover' ? { first: expect.toBeOneOf([1, 2]), spare: 1 } : { first: 1, spare: 0 },
  );
  expect((await gateway.state()).models.first).toMatchObject({ status: 'active', strikes: 0, weight: 2 });
});
