import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import type { Machine } from './machine.ts';
import { cpuMicros, type Running, residentBytes, start } from './processes.ts';

/** A server to load. */
export interface Target {
  origin: string;
  headers: Record<string, string>;
  running: Running;
  /** How many requests it says that it has answered with this status. */
  counted?(status: number): Promise<number>;
}

export interface Load {
  /** The files of requests to post in turn, or a path to get. */
  send: string[] | string;
  /** Where the files are posted: chat's path by default. */
  path?: string;
  /** What every response must have. 200 by default. */
  status?: number;
  connections?: number;
  seconds: number;
  /** Ends the load sooner. */
  requests?: number;
}

export interface Sample {
  requests: number;
  perSecond: number;
  /** For each request. */
  cpuMicros: number;
  /** The share of its core that the server used. Well under 1, something else set the pace. */
  busy: number;
  peakBytes: number;
  /** In microseconds; only at one connection. */
  latencies: number[];
}

export const CHAT = '/v1/chat/completions';
export const CONNECTIONS = 32;
const SCRIPT = fileURLToPath(new URL('load.lua', import.meta.url));
const DRAIN_SECONDS = 30;
/** Work that a server puts off, such as the ledger's write every 500 ms, is part of a request's cost. */
const AFTERWARDS_MS = 550;

/** No two requests of a run get the same number. */
let serial = 0;

/** Loads a server with wrk. Fails on any other status, an unanswered request, or a count that the server disputes. */
export async function measure(machine: Machine, target: Target, load: Load): Promise<Sample> {
  const { send, seconds, status = 200, connections = CONNECTIONS, requests: most = 1e9 } = load;
  const [path, files] = typeof send === 'string' ? [send, []] : [load.path ?? CHAT, send];
  const { pid } = target.running;
  const counted = async () => (files.length > 0 ? target.counted?.(status) : undefined);
  const limit = `${Math.ceil(seconds) + DRAIN_SECONDS}s`;
  const headers = Object.entries(headersOf(target)).flatMap(([name, value]) => ['-H', `${name}: ${value}`]);
  const flags = ['-t1', `-c${connections}`, `-d${limit}`, '-s', SCRIPT, ...headers];
  const plan = [seconds, most, status, serial, connections, ...files].map(String);

  const countBefore = await counted();
  const cpuBefore = cpuMicros(pid);
  const launch = { core: machine.cores.rest, cwd: machine.folder('wrk') };
  const wrk = start(['wrk', ...flags, target.origin + path, '--', ...plan], launch);
  let peakBytes = 0;
  let code: number | null | 'running';
  do {
    code = await Promise.race([wrk.exited, sleep(100, 'running' as const)]);
    peakBytes = Math.max(peakBytes, residentBytes(pid));
  } while (code === 'running');
  if (code !== 0) throw new Error(`The load on ${target.origin}${path} failed.\n${wrk.output()}`);
  const cpuUnderLoad = cpuMicros(pid) - cpuBefore;
  if (connections > 1) await sleep(AFTERWARDS_MS);
  const cpu = cpuMicros(pid) - cpuBefore;

  const { requests, seconds: took, latencies } = JSON.parse(wrk.output().trim().split('\n').at(-1)!);
  serial += requests;
  const count = countBefore === undefined ? requests : (await counted())! - countBefore;
  if (count !== requests) throw new Error(`wrk got ${requests} answers, but the gateway counted ${count}.`);
  const busy = cpuUnderLoad / 1e6 / took;
  return { requests, perSecond: requests / took, cpuMicros: cpu / requests, busy, peakBytes, latencies };
}

const headersOf = ({ headers }: Target) => ({ 'content-type': 'application/json', ...headers });

/** Posts one request from a file. */
export async function ask(target: Target, file: string, path = CHAT) {
  const request = { method: 'POST', headers: headersOf(target), body: readFileSync(file) };
  const response = await fetch(target.origin + path, request);
  return { status: response.status, text: await response.text() };
}
