import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { openTracing } from '../../src/app/tracing.ts';
import { competent } from '../../src/demo/behaviours.ts';
import { silentLog } from '../../src/telemetry/log.ts';
import { SQL_INJECTION, scratchFolder, settingsFor, uniqueRequest } from '../support/gateway.ts';
import { serveProcess } from '../support/process.ts';
import { startUpstream } from '../support/upstream.ts';
import { whole } from '../upstream/rig.ts';

const TRACE = '4bf92f3577b34da6a3ce929d0e0e4736';
const PARENT = '00f067aa0ba902b7';
const ENDPOINT = { OTEL_EXPORTER_OTLP_ENDPOINT: 'http://127.0.0.1:1' };

/** A gateway process that exports to a receiver. Its model answers a prompt that says "secret" with prose. */
async function traced(env = {}) {
  const receiver = await startUpstream();
  // An export names no model.
  receiver.answer(undefined as any, { body: {} });
  const provider = await startUpstream({
    a: ({ body }) => {
      const prompt = body.messages.at(-1).content;
      const content = prompt.includes('secret') ? 'A secret reply.' : competent({ prompt } as any);
      return { ...whole({ content }), headers: { 'x-request-id': `req_${body.user}` } };
    },
  });
  onTestFinished(async () => void (await Promise.all([receiver.close(), provider.close()])));
  const cwd = scratchFolder();
  const fixtures = [{ id: 'sqli', path: 'a.js', floor: 'high', diff: SQL_INJECTION }];
  const routes = { review: { models: ['a'], fixtures }, chat: { models: ['a'], contract: 'none' } };
  writeFileSync(join(cwd, 'canarygate.yaml'), JSON.stringify(settingsFor(provider.baseUrl, ['a'], { routes })));
  const otlp = {
    OTEL_EXPORTER_OTLP_ENDPOINT: new URL(receiver.baseUrl).origin,
    OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
  };
  const gateway = await serveProcess({ cwd, env: { ...otlp, ...env } });
  await gateway.settled();
  const stop = async () => {
    await gateway.kill('SIGTERM');
    return receiver.received
      .flatMap(({ body }) => body.resourceSpans[0].scopeSpans[0].spans)
      .map((span) => ({
        ...span,
        attributes: Object.fromEntries(span.attributes.map(({ key, value }) => [key, Object.values(value)[0]])),
      }));
  };
  return { gateway, provider, stop };
}

test("a receiver gets the spans under the client's trace, with no prompt or reply, and the provider's id is everywhere", async () => {
  const { gateway, provider, stop } = await traced();
  const delivered = await gateway.chat(uniqueRequest(SQL_INJECTION, { user: 'one' }), {
    traceparent: `00-${TRACE}-${PARENT}-01`,
    'x-canarygate-ref': 'pr-7',
  });
  const streamed = await gateway.chat(uniqueRequest('Hello.', { user: 'three', model: 'chat', stream: true }));
  await gateway.chat(uniqueRequest('Hello.', { model: 'chat' }), { traceparent: `00-${'1'.repeat(32)}-${PARENT}-00` });
  const held = await gateway.chat(uniqueRequest('A secret prompt.', { user: 'two' }));
  const item = await gateway.get(`/queue/${held.body.error.queue_id}`);
  const spans = await stop();

  const ids = [delivered, held, streamed].map(({ headers }) => headers.get('x-canarygate-provider-request-id'));
  expect(ids).toEqual(['req_one', 'req_two', 'req_three']);
  expect(item.body.attempts).toMatchObject([{ providerRequestId: 'req_two' }]);
  expect(gateway.output.stdout).toContain('"providerRequestId":"req_one"');

  const own = spans.filter(({ traceId }) => traceId === TRACE);
  const parentSpanId = own[2].spanId;
  expect(own).toMatchObject([
    {
      name: 'chat a',
      parentSpanId,
      attributes: { 'gen_ai.request.model': 'a', 'canarygate.provider.request_id': 'req_one' },
    },
    {
      name: 'verdict',
      parentSpanId,
      attributes: { 'gen_ai.evaluation.score.label': 'pass', 'canarygate.severity': 'high' },
    },
    {
      name: 'route review',
      parentSpanId: PARENT,
      attributes: { 'canarygate.ref': 'pr-7', 'canarygate.outcome': 'delivered' },
    },
  ]);
  expect(provider.received.find(({ body }) => body.user === 'one')!.headers.traceparent).toBe(
    `00-${TRACE}-${parentSpanId}-01`,
  );
  const hold = spans.find(({ attributes }) => attributes['canarygate.outcome'] === 'held');
  expect(hold).toMatchObject({ status: { code: 2 }, attributes: { 'canarygate.queue.id': item.body.id } });
  const run = spans.find(({ name }) => name === 'canary a');
  expect(run.attributes['canarygate.run.verdict']).toBe('clean');
  expect(spans.find(({ spanId }) => spanId === run.links[0].spanId).attributes['canarygate.purpose']).toBe('canary');
  expect(JSON.stringify(spans)).not.toMatch(/secret|SELECT|1{32}/);
});

test('the prompt and the reply are recorded on request, and the sampler is the standard one', async () => {
  const { gateway, stop } = await traced({
    OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: 'true',
    OTEL_TRACES_SAMPLER: 'parentbased_always_off',
  });
  await gateway.chat(uniqueRequest('A secret prompt.'), { traceparent: `00-${TRACE}-${PARENT}-01` });
  const spans = await stop();
  expect(spans.map(({ name }) => name)).toEqual(['chat a', 'verdict', 'route review']);
  const { attributes } = spans[0];
  const said = (role: string, content: string) => [{ role, parts: [{ type: 'text', content }] }];
  expect(JSON.parse(attributes['gen_ai.input.messages'])).toEqual(said('user', 'A secret prompt.'));
  expect(JSON.parse(attributes['gen_ai.output.messages'])).toMatchObject(said('assistant', 'A secret reply.'));
});

test.each([
  {},
  { OTEL_SERVICE_NAME: 'gateway' },
  { ...ENDPOINT, OTEL_SDK_DISABLED: 'TRUE' },
  { ...ENDPOINT, OTEL_TRACES_EXPORTER: 'none' },
  { ...ENDPOINT, OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' },
])('tracing is off under %o', async (env) => {
  expect(await openTracing(env, silentLog)).toBeUndefined();
});
