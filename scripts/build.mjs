// Compiles src/ into dist/, or into the folder given. Types are checked by `npm run typecheck`.
import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';

const out = process.argv[2] ?? 'dist';
rmSync(out, { recursive: true, force: true });
execFileSync(process.execPath, ['node_modules/typescript/bin/tsc', '--noCheck', '--outDir', out], { stdio: 'inherit' });
if (existsSync(join(out, 'cli/main.js'))) chmodSync(join(out, 'cli/main.js'), 0o755);
