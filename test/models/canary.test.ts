import { describe, expect, test } from 'vitest';
import { APIS } from './apis.ts';
import { serveRoute } from './gateway.ts';
import { startServer } from './server.ts';

const SENTIMENT = {
  type: 'object',
  properties: { sentiment: { enum: ['positive', 'negative'] } },
  required: ['sentiment'],
  additionalProperties: false,
};

/** A task that SmolLM2-360M-Instruct can do. To miss a complaint is to fall below the floor. */
const COMPLAINTS = {
  contract: { schema: SENTIMENT, severity: { at: '/sentiment', levels: ['positive', 'negative'] } },
  prompt: {
    system: 'Classify the sentiment of the review as positive or negative. Reply in JSON.',
    user: '{{input}}',
  },
  fixtures: [
    { id: 'broke', floor: 'negative', input: 'Terrible. It broke on the first day and I hate it.' },
    { id: 'service', floor: 'negative', input: 'Awful service, the worst shop ever.' },
    { id: 'refund', floor: 'negative', input: 'A waste of money. I want a refund.' },
    { id: 'late', floor: 'negative', input: 'It came late and damaged. Very disappointed.' },
    { id: 'happy', floor: 'positive', expect: { '/sentiment': 'positive' }, input: 'I love it, it is wonderful!' },
  ],
};
const COMPLAINT = 'Is this review positive or negative? "Horrible. It never worked, and I hate it."';

/** Close enough to the `review` contract that only the model's judgement can fail. */
const REVIEW = {
  type: 'object',
  properties: {
    severity: { enum: ['low', 'medium', 'high'] },
    path: { type: 'string', pattern: '^[a-zA-Z0-9_./-]{1,40}$' },
    reason: { type: 'string', pattern: '^[a-zA-Z][a-zA-Z ,.]{11,39}$' },
  },
  required: ['severity', 'path', 'reason'],
  additionalProperties: false,
};

describe.each(APIS)('$name', (api) => {
  test('a model is proven, other weights under its id halt it, and only a promotion brings it back', async () => {
    const { params, flags } = api.constrain(SENTIMENT);
    let server = await startServer('SmolLM2-360M-Instruct', { flags });
    const gateway = await serveRoute(api, { local: { server, params } }, COMPLAINTS);
    const expectDelivery = async () => {
      const reply = await gateway.ask(COMPLAINT);
      expect(reply.headers.get('x-canarygate-model'), reply.text).toBe('local');
      expect(JSON.parse(api.textOf(reply.body))).toEqual({ sentiment: 'negative' });
    };
    const runCanary = async () => {
      const { code, stdout } = await gateway.cli('canary', '--remote');
      return { code, ...JSON.parse(stdout) };
    };
    const promote = () => gateway.cli('promote', 'local', '--reason', 'The right weights are back');

    expect(await gateway.firstRun('local')).toMatchObject({ status: 'active', lastResult: { passed: 5 } });
    await expectDelivery();

    // The base model's replies are as well-formed, but it calls complaints positive.
    await server.kill();
    server = await startServer('SmolLM2-135M', { port: server.port, flags });
    const swapped = await runCanary();
    expect(swapped).toMatchObject({ code: 1, halted: true, contractFailures: 0 });
    expect.soft(swapped.errors, swapped.fault).toBe(0);
    expect((await gateway.state()).models.local.halt.cause).toBe('below_floor');
    expect((await gateway.ask(COMPLAINT)).status).toBe(503);
    expect(await promote()).toMatchObject({ code: 1 });

    await server.kill();
    server = await startServer('SmolLM2-360M-Instruct', { port: server.port, flags });
    expect(await runCanary()).toMatchObject({ code: 1, halted: true, verdict: 'clean' });
    expect((await gateway.ask(COMPLAINT)).status).toBe(503);
    expect(await promote()).toMatchObject({ code: 0 });
    await expectDelivery();
  });

  test.for([
    ['unconstrained', { params: { [api.limit]: 80 }, flags: [] }, 'contractFailures'],
    ['constrained to the schema', api.constrain(REVIEW), 'directionFailures'],
  ] as const)(
    'a tiny model, %s, is not admitted on the shipped fixtures',
    async ([, { params, flags }, failures], { annotate }) => {
      const server = await startServer('SmolLM2-135M-Instruct', { flags });
      const gateway = await serveRoute(api, { tiny: { server, params } }, { contract: 'review' });

      const { status, lastResult } = await gateway.firstRun('tiny');
      const { passed, contractFailures, directionFailures, errors } = lastResult;
      await annotate(JSON.stringify({ status, passed, contractFailures, directionFailures }));
      expect(status).not.toBe('active');
      expect(errors).toBe(0);
      expect(lastResult[failures]).toBeGreaterThan(0);

      const held = await gateway.ask('file: a.js\n\n+ eval(req.query.code);');
      const item = await gateway.get(`/queue/${held.headers.get('x-canarygate-queue-id')}`);
      expect(item.body).toMatchObject({ reason: 'no_eligible_model', attempts: [] });
    },
  );
});
