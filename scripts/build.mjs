// Compiles src/ into dist/, or into the folder given. Types are checked by `npm run typecheck`.
import { chmodSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';

const out = process.argv[2] ?? 'dist';
rmSync(out, { recursive: true, force: true });

// Loading TypeBox and the source file by file takes a third of each command's start. Other packages stay outside.
const BUNDLED = { '@sinclair/typebox': 'license', '@fastify/type-provider-typebox': 'LICENSE' };
const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
buildSync({
  // Tests import the last two.
  entryPoints: ['src/cli/main.ts', 'src/http/listen.ts', 'src/store/open.ts'],
  outbase: 'src',
  outdir: out,
  // As deep as the source's own files, so that their paths to package.json and fixtures/ hold.
  chunkNames: 'chunks/[name]-[hash]',
  external: Object.keys(dependencies).filter((name) => !(name in BUNDLED)),
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
});
const licences = Object.entries({ ...BUNDLED, preact: 'LICENSE' }).map(
  ([name, file]) => `${name}\n\n${readFileSync(join('node_modules', name, file), 'utf8')}`,
);
writeFileSync(join(out, 'LICENSES.txt'), licences.join('\n'));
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
