import { once } from 'node:events';
import { pathToFileURL } from 'node:url';
import { Worker } from 'node:worker_threads';
import type { ConfigPath } from './config-path.ts';

const PATIENCE = 30_000;

// A class instance, such as a zod schema, would turn into JSON that is no schema and forbids nothing.
const READER = `
import { parentPort, workerData } from 'node:worker_threads';
const isSchema = (value) => value?.constructor === Object && ['type', 'anyOf', 'oneOf', 'allOf', 'enum', 'const', '$ref'].some((key) => key in value);
const module = await import(workerData);
const all = [...new Set([module, module.default ?? {}].flatMap(Object.values).filter(isSchema))];
const schema = [module.default, module.schema, module.default?.schema].find(isSchema) ?? (all.length === 1 ? all[0] : null);
parentPort.postMessage(JSON.stringify(schema));
`;

/** Node never forgets a module, so each load has a thread of its own: a reload then sees changes to the module and to all it imports. */
export async function schemaFromModule(file: string, place: ConfigPath): Promise<unknown> {
  const reader = new URL(`data:text/javascript,${encodeURIComponent(READER)}`);
  const worker = new Worker(reader, { workerData: pathToFileURL(file).href });
  const stop = new AbortController();
  const timer = setTimeout(() => stop.abort(), PATIENCE);
  // With no listener, an error that the module throws after answering would end the gateway.
  worker.on('error', () => {}).once('exit', () => stop.abort());
  try {
    const [json] = await once(worker, 'message', { signal: stop.signal });
    return (
      JSON.parse(json) ?? place.addIssue(`expected ${file} to export a TypeBox schema as its default, or as "schema"`)
    );
  } catch (error) {
    const cause = (error as Error).name === 'AbortError' ? 'it did not finish loading' : String(error).split('\n')[0];
    return place.addIssue(`cannot load ${file}: ${cause}`);
  } finally {
    clearTimeout(timer);
    await worker.terminate();
  }
}
