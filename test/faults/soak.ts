import { check } from './check.ts';
import { coverageOf } from './coverage.ts';
import { now } from './history.ts';
import { runFaults } from './run.ts';
import { PLAIN_SCENES } from './scenes.ts';

/** The scenes in which no replica is replaced, since a new process would hide a leak. */
const SCENES = Object.entries(PLAIN_SCENES).filter(([name]) => !/kill -9|deploy/.test(name));
/** The most that a replica's live heap may grow between the second quarter of the soak and the last. */
const GROWTH_MB = 5;

const mean = (values: number[]) => values.reduce((sum, value) => sum + value, 0) / values.length;

/** The same three processes under steady load and faults, with their memory over time. */
export async function soak(build: string, seed: number, minutes: number): Promise<boolean> {
  const start = now();
  const progress = () => (now() - start) / (minutes * 60_000);
  const samples: { progress: number; heapMb: number[] }[] = [];
  const history = await runFaults({
    build,
    seed,
    load: { clients: 8, restMs: 80 },
    scenes: Object.fromEntries(SCENES),
    enough: () => progress() >= 1,
    async onScene(_name, { replicas }) {
      if (progress() * 20 < samples.length) return;
      const gauges = await Promise.all(replicas.map((replica) => replica.gauge()));
      samples.push({ progress: progress(), heapMb: gauges.map(({ heapMb }) => heapMb) });
      const sizes = gauges.map(({ rssMb, heapMb }) => `RSS ${rssMb.toFixed(0)} MB, heap ${heapMb.toFixed(1)} MB`);
      console.log(`${((now() - start) / 1000).toFixed(0).padStart(4)} s   ${sizes.join('   ')}`);
    },
  });
  const heapIn = (quarter: number, replica: number) =>
    mean(samples.filter((each) => Math.floor(each.progress * 4) === quarter).map(({ heapMb }) => heapMb[replica]!));
  const growth = [0, 1, 2].map((replica) => heapIn(3, replica) - heapIn(1, replica));
  const broken = check(history);
  console.table({ ...coverageOf(history), scenes: history.scenes.length });
  console.log(`Heap growth from the second quarter to the last: ${growth.map((mb) => mb.toFixed(1)).join(', ')} MB`);
  console.log('Rules broken:', broken);
  return Object.keys(broken).length === 0 && growth.every((mb) => mb < GROWTH_MB);
}
