import { EventEmitter } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { deferred } from '../../src/app/deferred-events.ts';

test('events come later and in order, and a subscriber that throws loses no later one', async () => {
  const events = new EventEmitter();
  const heard: unknown[] = [];
  const later = deferred(events, (error) => heard.push((error as Error).message));
  later.on('call', () => {
    throw new Error('failed');
  });
  later.on('delivered', (event) => heard.push(event));
  events.emit('delivered', 'first');
  events.emit('call', {});
  events.emit('delivered', 'second');
  expect(heard).toEqual([]);
  await setImmediate();
  expect(heard).toEqual(['first', 'failed', 'second']);
});
