import { onTestFinished } from 'vitest';
import { competent } from '../../src/demo/behaviours.ts';
import { SQL_INJECTION, startGateway } from '../support/gateway.ts';
import { type Script, startUpstream } from '../support/upstream.ts';
import { whole } from '../upstream/rig.ts';

/**
 * A gateway of its own, on which the proven model `first` answers live requests as the script says, and the fallback
 * `spare` is sound. A live request is one with a `serial`, as `uniqueRequest` gives.
 */
export async function startScripted(script: Script, settings: object = {}) {
  const upstream = await startUpstream({
    first: (received, response) => {
      const { serial, messages } = received.body;
      if (!serial) return whole({ content: competent({ prompt: messages.at(-1).content } as any) });
      return typeof script === 'function' ? script(received, response) : script;
    },
  });
  const fixtures = [{ id: 'sqli', path: 'a.js', floor: 'high', diff: `${SQL_INJECTION} // canary` }];
  const gateway = await startGateway(
    { spare: competent },
    {
      provider: { fixtures: ['// canary'] },
      settings: {
        providers: { scripted: { baseUrl: upstream.baseUrl } },
        models: { first: { provider: 'scripted' } },
        routes: { review: { models: ['first'], fallback: ['spare'], fixtures } },
        ...settings,
      },
    },
  );
  onTestFinished(() => upstream.close());
  return {
    ...gateway,
    calls: () => ({
      first: upstream.received.filter(({ body }) => body.serial).length,
      spare: gateway.liveCalls().length,
    }),
  };
}

/** The chunks of a stream that is well formed, and ends with `[DONE]`. */
export function chunksOf(text: string): any[] {
  const frames = text.split('\n\n');
  if (frames.splice(-2).join() !== 'data: [DONE],' || !frames.every((frame) => /^data: .*$/s.test(frame))) {
    throw new Error(`Not a whole stream: ${text}`);
  }
  return frames.map((frame) => JSON.parse(frame.slice('data: '.length)));
}

/** Each choice's content, from a whole reply or a stream. */
export function contentsOf(reply: { body?: any; text: string }): string[] {
  if (reply.body) return reply.body.choices.map((choice) => choice.message.content);
  const contents: string[] = [];
  for (const { index, delta } of chunksOf(reply.text).flatMap((chunk) => chunk.choices)) {
    contents[index] = (contents[index] ?? '') + (delta.content ?? '');
  }
  return contents;
}
