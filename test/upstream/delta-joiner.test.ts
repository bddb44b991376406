import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { protocolNamed } from '../../src/protocol/index.ts';
import { requestOf } from '../../src/protocol/request.ts';
import { DeltaJoiner } from '../../src/upstream/delta-joiner.ts';
import { ResponseReader } from '../../src/upstream/response.ts';
import { TURN_SHAPES } from '../bench/turn-shapes.ts';
import { DONE, delta, modelAt } from './rig.ts';

const model = modelAt('http://127.0.0.1/v1', 'a');
const texts = fc.string({ unit: fc.constantFrom(...'ab "\\\n{}:,é語😀\u0001'), minLength: 60, maxLength: 200 });

/** Reads of a few bytes are never joined, so they give the reference. */
function read(api: any, stream: Buffer, size: number) {
  const protocol = protocolNamed(api);
  const request = requestOf(protocol, { ...protocol.build({ user: 'Go.' }), stream: true });
  const reader = new ResponseReader({ model, request }, 200, {}, 1 << 20);
  let outcome: any;
  for (let at = 0; at < stream.length && !outcome; at += size) outcome = reader.feed(stream.subarray(at, at + size));
  outcome ??= reader.end();
  // Ids that the gateway makes up differ from one reading to the next.
  return JSON.stringify(outcome.completion?.choices ?? outcome).replace(/[\da-f-]{32,36}/g, '');
}

describe.each(Object.entries(TURN_SHAPES))('in %s', (api, shape) => {
  test('a run of deltas becomes one event', () => {
    const stream = Buffer.from(shape.answer('word '.repeat(100), 100));
    const joined = new DeltaJoiner(protocolNamed(api as any)).join(stream).toString();
    expect(joined.split('\n\n').length).toBeLessThan(10);
    expect(read(api, stream, stream.length)).toContain('word '.repeat(100));
  });

  test('any stream, whole or with a byte changed, reads the same joined as not', () => {
    const damage = fc.option(fc.tuple(fc.nat(), fc.constantFrom(...'"\\\n\r0x, ')));
    fc.assert(
      fc.property(texts, fc.integer({ min: 1024, max: 9000 }), damage, (text, size, change) => {
        const stream = Buffer.from(shape.answer(text, 30));
        if (change) stream.write(change[1], change[0] % stream.length);
        expect(read(api, stream, size)).toBe(read(api, stream, 500));
      }),
      { seed: 1, numRuns: 300 },
    );
  });
});

test('chat chunks that do more than add one piece are kept apart', () => {
  const call = (fields: object, index = 0) => ({ tool_calls: [{ index, ...fields }] });
  const kinds = [
    (piece: string) => delta({ content: piece }),
    (piece: string) => delta({ content: piece }, null, 1),
    (piece: string) => delta({ content: '', reasoning_content: piece }),
    (piece: string) => delta({ content: piece, refusal: 'no' }),
    (piece: string) => delta({ content: piece }, 'stop'),
    (piece: string) => delta({ reasoning_details: [{ type: 'reasoning.text', text: piece, signature: 's' }] }),
    (piece: string) => delta(call({ function: { arguments: piece } })),
    (piece: string) => delta(call({ function: { name: 'f', arguments: piece } }, 1)),
    (piece: string) => delta({ tool_calls: [{ function: { name: 'f', arguments: piece } }] }),
  ];
  const runs = fc.array(fc.tuple(fc.constantFrom(...kinds), fc.array(fc.string({ maxLength: 3 }), { maxLength: 9 })), {
    minLength: 4,
  });
  fc.assert(
    fc.property(runs, (all) => {
      const begun = delta(call({ id: 'c', function: { name: 'g' } }));
      const stream = Buffer.from(
        begun + all.flatMap(([kind, pieces]) => pieces.map(kind)).join('') + delta({}, 'stop') + DONE,
      );
      expect(read('chat', stream, stream.length)).toBe(read('chat', stream, 500));
    }),
    { seed: 2, numRuns: 300 },
  );
});
