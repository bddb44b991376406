import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';
import { compileContract } from '../../src/contract/compile.ts';
import { outcome } from './replies.ts';
import { RUNAWAYS } from './runaway.ts';

it('holds every runaway reply within a heap of 128 MB', { timeout: 120_000 }, async () => {
  const options = ['--max-old-space-size=128', '--import=tsx', 'test/contract/runaway-child.ts'];
  const { stdout } = await promisify(execFile)(process.execPath, options, { timeout: 110_000 });
  const verdicts = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(verdicts).toEqual(Object.keys(RUNAWAYS).map((name) => [name, ...Array(4).fill('violation')]));
});

it('counts values, and not what strings hold', () => {
  const contract = compileContract({ schema: {} });
  expect(outcome(contract, Array(49_999).fill({}))).toBe('pass');
  expect(outcome(contract, Array(50_000).fill({}))).toBe('too_large');
  expect(outcome(contract, ['\\', '",[{'.repeat(100_000)])).toBe('pass');
});
