import { execSync } from 'node:child_process';
import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readCheckout } from '../../src/guard/checkout.ts';
import { scratchFolder } from '../support/gateway.ts';

const COMMIT = 'git -c user.name=test -c user.email= commit -q --allow-empty -m one';

test('every change that an agent could review gives another digest, and a copy has the same', async () => {
  const cwd = scratchFolder();
  const run = (command: string) =>
    execSync(command, { cwd, env: { PATH: process.env.PATH, HOME: cwd }, stdio: 'pipe' });
  expect(await readCheckout(cwd)).toBeUndefined();

  const changes = [
    'git init && mkdir src && echo 1 > src/a && echo built > .gitignore',
    'git add .',
    COMMIT,
    COMMIT,
    'echo 2 > src/a',
    'git add .',
    'echo 3 > src/a && git add . && echo 2 > src/a',
    'echo 1 > new',
    'echo 2 > new',
    'ln -s nowhere link',
    'git init inner',
    'echo 1 > inner/a',
  ];
  const trees: unknown[] = [];
  for (const change of changes) {
    run(change);
    trees.push((await readCheckout(cwd))?.tree);
  }
  expect(new Set(trees).size).toBe(changes.length);

  const copy = scratchFolder();
  run(`cp -R . "${copy}" && echo ignored > "${copy}/built"`);
  expect(await readCheckout(join(copy, 'src'))).toEqual({ folder: realpathSync(copy), tree: trees.at(-1) });
});
