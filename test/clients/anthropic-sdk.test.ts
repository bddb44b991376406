import { setTimeout as sleep } from 'node:timers/promises';
import Anthropic from '@anthropic-ai/sdk';
import { zodOutputFormat } from '@anthropic-ai/sdk/helpers/zod';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { answering, eventsOf, message, THINKING, text, toolUse } from '../protocol/messages-wire.ts';
import { CLIENT_KEY, FINDING, FINDINGS, startScripted } from '../protocol/scripted-gateway.ts';
import type { Script } from '../support/upstream.ts';

const REQUEST = { model: 'review', max_tokens: 1000, messages: [{ role: 'user' as const, content: 'Review this.' }] };
const GOOD = [text(JSON.stringify(FINDING))];
const BAD = [text('{"severity":"warning","reason":"Looks fine."}')];

async function start(script: Script, settings: object = { route: FINDINGS }, apiKey = CLIENT_KEY) {
  const gateway = await startScripted({ claude: script }, settings);
  return { ...gateway, sdk: new Anthropic({ baseURL: gateway.url, apiKey }) };
}

const slowly =
  (content: unknown[]): Script =>
  (received) =>
    sleep(120).then(() => answering(content)(received));
const KEPT_ALIVE = { route: FINDINGS, timeouts: { keepAlive: '20ms' } };
const failureOf = (asking: Promise<unknown>) =>
  asking.then(
    () => expect.unreachable('The request succeeded.'),
    (error) => error,
  );

describe("Anthropic's SDK on its defaults", () => {
  test('shows a finding: whole, streamed and parsed', async () => {
    const { sdk } = await start(answering([text(`\`\`\`json\n${JSON.stringify(FINDING)}\n\`\`\``)]));
    const output_config = { format: zodOutputFormat(z.object({ severity: z.string(), reason: z.string() })) };

    expect((await sdk.messages.create(REQUEST)).content).toEqual(GOOD);
    expect(JSON.parse(await sdk.messages.stream(REQUEST).finalText())).toEqual(FINDING);
    expect((await sdk.messages.parse({ ...REQUEST, output_config })).parsed_output).toEqual(FINDING);
  });

  test('gets a finding in a tool call with the signed thinking that it must send back', async () => {
    const route = { ...FINDINGS, contract: { ...FINDINGS.contract, tool: 'report' } };
    const { sdk } = await start(answering([THINKING, text('Nothing serious.'), toolUse(FINDING)]), { route });
    const asking = { ...REQUEST, tools: [{ name: 'report', input_schema: { type: 'object' as const } }] };

    for (const got of [await sdk.messages.create(asking), await sdk.messages.stream(asking).finalMessage()])
      expect(got).toMatchObject({ stop_reason: 'tool_use', content: [THINKING, toolUse(FINDING)] });
  });

  test.each([
    ['breaks the contract', BAD, {}, 'violation'],
    ['was cut', GOOD, { stop_reason: 'max_tokens' }, 'violation'],
    ['was paused', GOOD, { stop_reason: 'pause_turn' }, 'violation'],
    ['is a refusal', GOOD, { stop_reason: 'refusal' }, 'refusal'],
  ])('throws once for a reply that %s, whole and streamed', async (_, content, ending, reason) => {
    const { sdk, upstream } = await start(answering(content, ending));

    for (const asking of [
      () => sdk.messages.create(REQUEST),
      () => sdk.messages.stream({ ...REQUEST, system: 'Again.' }).finalMessage(),
    ]) {
      const error = await failureOf(asking());
      expect(error).toBeInstanceOf(Anthropic.BadRequestError);
      expect(error.error).toMatchObject({ type: 'error', error: { code: 'held_for_review', reason } });
      expect(error.errorCode).toBe('policy_blocked');
      expect(error.message).toContain(error.headers.get('x-canarygate-queue-id'));
    }
    expect(upstream.calls()).toBe(2);
  });

  test('waits through keep-alives for a slow finding', async () => {
    const { sdk } = await start(slowly(GOOD), KEPT_ALIVE);
    const stream = sdk.messages.stream(REQUEST);

    expect((await stream.finalMessage()).content).toMatchObject(GOOD);
    expect(stream.response?.headers.has('content-length')).toBe(false);
    expect((await sdk.messages.create(REQUEST)).content).toEqual(GOOD);
  });

  test('throws for a hold that comes after the 200, with no text before it', async () => {
    const { sdk, upstream } = await start(slowly(BAD), KEPT_ALIVE);
    const seen: string[] = [];
    const error = await failureOf(
      sdk.messages
        .stream(REQUEST)
        .on('streamEvent', ({ type }) => seen.push(type))
        .done(),
    );

    expect(error).toMatchObject({
      status: undefined,
      type: 'invalid_request_error',
      message: expect.stringContaining('Held for review as'),
    });
    expect(seen).toEqual(['message_start', 'content_block_start', 'content_block_stop']);
    await failureOf(sdk.messages.create({ ...REQUEST, system: 'Again.' }));
    expect(upstream.calls()).toBe(2);
  });

  test('throws when a live stream is cut', async () => {
    const { sdk } = await start({ sse: eventsOf(message(GOOD)).slice(0, 4) }, {});
    expect((await failureOf(sdk.messages.stream(REQUEST).done())).message).toContain('No model could answer');
  });

  test('lists and looks up the models', async () => {
    const { sdk } = await start({}, { route: { ...FINDINGS, aliases: ['claude-opus-5'] } });
    const names = [];
    for await (const { id, type } of sdk.models.list()) names.push(`${type} ${id}`);

    expect(names).toEqual(['model review', 'model claude-opus-5']);
    expect(await sdk.models.retrieve('review')).toMatchObject({ display_name: 'review' });
    expect(await failureOf(sdk.models.retrieve('other'))).toMatchObject({ status: 404, type: 'not_found_error' });
  });

  test("gets the gateway's own errors in its shape", async () => {
    const { sdk, url } = await start({}, { limits: { requestBytes: '1KB' } });
    const stranger = new Anthropic({ baseURL: url, apiKey: 'another-key' });

    for (const [asking, status, type] of [
      [() => stranger.messages.create(REQUEST), 401, 'authentication_error'],
      [() => stranger.messages.countTokens(REQUEST), 401, 'authentication_error'],
      [() => stranger.models.list(), 401, 'authentication_error'],
      [() => sdk.messages.create({ ...REQUEST, messages: [] }), 400, 'invalid_request_error'],
      [() => sdk.messages.create({ ...REQUEST, system: 'x'.repeat(2000) }), 413, 'request_too_large'],
      [() => sdk.messages.batches.create({ requests: [] }), 404, 'not_found_error'],
    ] as const)
      expect(await failureOf(asking())).toMatchObject({ status, error: { type: 'error', error: { type } } });
  });
});
