import { executionAsyncResource } from 'node:async_hooks';
import { constants, type NodeGCPerformanceDetail, type PerformanceEntry, PerformanceObserver } from 'node:perf_hooks';
import { setFlagsFromString } from 'node:v8';

type Collection = PerformanceEntry & { detail: NodeGCPerformanceDetail };

/** Full collections that come closer together than this take a real share of a core. */
const CROWDED_MS = 1000;
/** The most growth that V8 itself ever allows between two of them. At 0, it chooses. */
const ROOMY_PERCENT = 300;

/**
 * V8 counts request bodies against the heap's limit, but sets that limit by how fast objects alone are made, so it
 * collects without a pause while large requests flow. This raises the limit for as long as that lasts.
 */
function makeRoomForBodies(): void {
  let lastAt = Number.NEGATIVE_INFINITY;
  new PerformanceObserver((collections) => {
    for (const { startTime, detail } of collections.getEntries() as Collection[]) {
      if (detail.kind !== constants.NODE_PERFORMANCE_GC_MAJOR) continue;
      // Only a number, which V8 reads after each collection. The flags that switch a collector off crash a running process.
      setFlagsFromString(`--heap-growing-percent=${startTime - lastAt < CROWDED_MS ? ROOMY_PERCENT : 0}`);
      lastAt = startTime;
    }
  }).observe({ type: 'gc' });
}

const keptAlive: object[] = [];

/**
 * Node makes an object for each `process.nextTick`, and a request takes several. Once a collection finds none alive, V8
 * forgets their shape, and builds every later one the slow way.
 */
function keepTicksFast(): void {
  process.nextTick(() => keptAlive.push(executionAsyncResource()));
}

/** Heads off two habits of V8's collector that slow a server. Nothing but speed depends on it. */
export function mindHeap(): void {
  makeRoomForBodies();
  keepTicksFast();
}
