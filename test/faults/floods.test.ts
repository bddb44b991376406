import type { ServerResponse } from 'node:http';
import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { scratchFolder, settingsFor, uniqueRequest } from '../support/gateway.ts';
import { startUpstream } from '../support/upstream.ts';
import { expectError, serve } from './rig.ts';

const MB = 1024 * 1024;
const REVIEW = JSON.stringify({ severity: 'high', path: 'src/users.js', reason: 'A query is built from input.' });
const OPENING = '{"choices":[{"message":{"content":"';
/** 1 GB in 1 MB: gzip members may be joined end to end. */
const BOMB = Buffer.concat([gzipSync(OPENING), ...Array(1024).fill(gzipSync('x'.repeat(MB)))]);
const FRAME = `data: ${JSON.stringify({ choices: [{ index: 0, delta: { content: 'x'.repeat(32_000) } }] })}\n\n`;

function endless(response: ServerResponse, first: string, rest: string): void {
  const bytes = Buffer.from(rest);
  response.write(first);
  const source = new Readable({ read: () => source.push(bytes) });
  source.pipe(response.on('close', () => source.destroy()));
}

const FLOODS: Record<string, (response: ServerResponse) => void> = {
  'gzip bomb': (response) => void response.writeHead(200, { 'content-encoding': 'gzip' }).end(BOMB),
  'endless stream': (response) => endless(response, FRAME, FRAME),
  'endless body': (response) => endless(response, OPENING, 'x'.repeat(32_000)),
};

/** Has `count` calls flood the gateway at the same moment, and gives how far its RSS rose, in MB. */
async function riseUnder(flood: (response: ServerResponse) => void, count: number): Promise<number> {
  const waiting: ServerResponse[] = [];
  const upstream = await startUpstream({
    sound: {
      body: { choices: [{ index: 0, message: { role: 'assistant', content: REVIEW }, finish_reason: 'stop' }] },
    },
    flooding: ({ body }, response) => {
      if (!body.serial) return { status: 400 };
      if (waiting.push(response) === count) waiting.forEach(flood);
      if (waiting.length > count) flood(response);
    },
  });
  onTestFinished(() => upstream.close());
  const routes = {
    review: { models: ['sound'], fixtures: 'none' },
    flooded: { models: ['flooding'], fixtures: 'none' },
  };
  const gateway = await serve(
    settingsFor(upstream.baseUrl, ['sound', 'flooding'], { routes, store: { dir: scratchFolder() } }),
  );
  expect((await gateway.chat()).status).toBe(200);
  const before = await gateway.replica.gauge();

  let over = false;
  const flooded = Promise.all(
    Array.from({ length: count }, () => gateway.chat(uniqueRequest(undefined, { model: 'flooded' }))),
  ).finally(() => {
    over = true;
  });
  while (!over) expect((await gateway.chat()).status).toBe(200);
  for (const answer of await flooded) expectError(answer, 503, 'held_for_review');
  await gateway.drained();
  return (await gateway.replica.gauge()).peakMb - before.rssMb;
}

test.each(Object.keys(FLOODS))(
  "a provider's %s is refused within a memory cap, while other requests go on",
  async (name) => {
    expect(await riseUnder(FLOODS[name]!, 1)).toBeLessThan(100);
  },
);

test.each(Object.keys(FLOODS))('so is its %s to 150 requests at once', async (name) => {
  expect(await riseUnder(FLOODS[name]!, 150)).toBeLessThan(600);
});
