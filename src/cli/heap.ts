import { executionAsyncResource } from 'node:async_hooks';
import { PerformanceObserver } from 'node:perf_hooks';
import { getHeapStatistics, setFlagsFromString } from 'node:v8';

/** A little over the 64 MB of new buffers after which V8 collects in any case. */
const ROOM_BYTES = 80 * 1024 * 1024;
const LEAST_PERCENT = 50;

/**
 * Sets how far the heap may grow after the next full collection. Left to V8, a large heap may grow fourfold, and a small
 * one so little that it is collected without a pause while large requests flow, since their bodies count against it.
 */
function setHeapGrowth(): void {
  const percent = Math.max(Math.round((100 * ROOM_BYTES) / getHeapStatistics().used_heap_size), LEAST_PERCENT);
  // Only a number, which V8 reads after each collection. The flags that switch a collector off crash a running process.
  setFlagsFromString(`--heap-growing-percent=${percent}`);
}

const keptAlive: object[] = [];

/**
 * Node makes an object for each `process.nextTick`, and a request takes several. Once a collection finds none alive, V8
 * forgets their shape, and builds every later one the slow way.
 */
function keepTicksFast(): void {
  process.nextTick(() => keptAlive.push(executionAsyncResource()));
}

/** Only speed and memory depend on it. */
export function tuneHeap(): void {
  new PerformanceObserver(setHeapGrowth).observe({ type: 'gc' });
  keepTicksFast();
}
