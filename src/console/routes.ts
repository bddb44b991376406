import { readFile } from 'node:fs/promises';
import type { FastifyInstance } from 'fastify';

/** The page names its files and the API by relative URLs, so it works under a proxy's path prefix. */
const FILES = [
  { url: '/console', name: 'index.html', type: 'text/html' },
  { url: '/console/main.js', name: 'main.js', type: 'text/javascript' },
  { url: '/console/main.css', name: 'main.css', type: 'text/css' },
  { url: '/console/icon.svg', name: 'icon.svg', type: 'image/svg+xml' },
];

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  // With no policy allowed, the browser refuses to turn any string into markup.
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join('; ');

const HEADERS = {
  'content-security-policy': POLICY,
  'x-frame-options': 'DENY',
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'no-referrer',
  'cache-control': 'no-cache',
};

/** Serves the operator's page, which holds no data: it gets that from the admin API. Each file is read when first asked for. */
export async function consoleRoutes(api: FastifyInstance): Promise<void> {
  for (const { url, name, type } of FILES) {
    let bytes: Buffer | undefined;
    api.get(url, { schema: { hide: true } }, async (request, reply) => {
      // After a trailing slash, the relative URLs would point one level too deep.
      if (request.url.split('?')[0]?.endsWith('/')) return reply.redirect(`../${url.split('/').at(-1)}`);
      bytes ??= await readFile(new URL(`../console/assets/${name}`, import.meta.url));
      return reply.headers(HEADERS).type(`${type}; charset=utf-8`).send(bytes);
    });
  }
}
