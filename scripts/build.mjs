// Compiles src/ into dist/, or into the folder given. Types are checked by `npm run typecheck`.
import { execFileSync } from 'node:child_process';
import { chmodSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';

const out = process.argv[2] ?? 'dist';
rmSync(out, { recursive: true, force: true });
execFileSync(process.execPath, ['node_modules/typescript/bin/tsc', '--noCheck', '--outDir', out], { stdio: 'inherit' });
chmodSync(join(out, 'cli/main.js'), 0o755);

buildSync({
  entryPoints: ['main.tsx', 'styles/main.css', 'index.html', 'icon.svg'].map((file) => `src/console/page/${file}`),
  entryNames: '[name]',
  outdir: join(out, 'console/assets'),
  loader: { '.html': 'copy', '.svg': 'copy' },
  bundle: true,
  minify: true,
  format: 'esm',
  target: 'es2023',
});
