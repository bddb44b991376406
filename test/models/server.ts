import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { onTestFinished } from 'vitest';
import { eventually } from '../support/gateway.ts';
import { freePort } from '../support/redis.ts';
import { ggufOf, programOf, type Weights } from './install.ts';

/** The id that every server answers to, whatever its weights. */
export const MODEL_ID = 'smol';

interface Options {
  /** The context window, in tokens. */
  context?: number;
  port?: number;
  flags?: string[];
}

/** Starts llama.cpp's server on loopback, with one thread and one slot. It is killed when the test ends. */
export async function startServer(weights: Weights, options: Options = {}) {
  const port = options.port ?? (await freePort());
  const flags = {
    model: ggufOf(weights),
    alias: MODEL_ID,
    host: '127.0.0.1',
    port,
    'ctx-size': options.context ?? 2048,
    parallel: 1,
    threads: 1,
  };
  const args = Object.entries(flags).flatMap(([name, value]) => [`--${name}`, `${value}`]);
  const child = spawn(programOf('llama-server'), [...args, '--offline', ...(options.flags ?? [])], {
    env: {},
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  let log = '';
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    log += text;
  });
  const exited = once(child, 'close');
  const kill = async () => {
    child.kill('SIGKILL');
    await exited;
  };
  onTestFinished(kill);

  const url = `http://127.0.0.1:${port}`;
  await Promise.race([
    eventually(async () => {
      if (!(await fetch(`${url}/health`)).ok) throw new Error(`llama-server is still loading:\n${log}`);
    }, 120_000),
    exited.then(() => Promise.reject(new Error(`llama-server ended:\n${log}`))),
  ]);

  return {
    baseUrl: `${url}/v1`,
    port,
    kill,
    /** How many replies it has begun to generate. */
    generations: () => log.match(/processing task/g)?.length ?? 0,
    /** Waits until the reply under way has this many tokens. */
    generated: (tokens: number) =>
      eventually(async () => {
        const [slot] = (await (await fetch(`${url}/slots`)).json()) as any[];
        if (!slot.is_processing || slot.next_token[0].n_decoded < tokens) throw new Error(`not yet ${tokens} tokens`);
      }, 120_000),
  };
}

export type Server = Awaited<ReturnType<typeof startServer>>;
