import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { scratchFolder } from '../support/gateway.ts';
import { fromCondaForge, fromPypi } from './install.ts';

describe.each([
  { heading: 'GitHub Actions', install: () => fromCondaForge('actionlint=1.7.11'), command: ['actionlint'] },
  {
    heading: 'GitLab',
    install: () => fromPypi('check-jsonschema==0.39.0'),
    command: ['check-jsonschema', '--builtin-schema', 'vendor.gitlab-ci'],
  },
])('the recipe for $heading', ({ heading, install, command: [program, ...args] }) => {
  beforeAll(() => void install());

  test('is valid, and would not be with a misspelt key', () => {
    const section = readFileSync('docs/ci.md', 'utf8').split(`\n## ${heading}\n`)[1]!;
    const recipe = /```yaml\n(.*?)```/s.exec(section)![1]!;
    const cwd = scratchFolder();
    const check = (text: string) => {
      writeFileSync(join(cwd, 'recipe.yml'), text);
      return spawnSync(join(install(), program!), [...args, 'recipe.yml'], {
        cwd,
        env: { HOME: cwd },
        encoding: 'utf8',
      });
    };
    const { status, stdout, stderr } = check(recipe);
    expect(status, stdout + stderr).toBe(0);
    expect(check(recipe.replace(/runs-on:|image:/, 'x$&')).status).toBe(1);
  });
});
