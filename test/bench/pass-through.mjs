// The floor: what Fastify and undici cost when nothing is parsed, checked or logged. Plain JavaScript, to need no loader.
import Fastify from 'fastify';
import { Pool } from 'undici';

const [port, upstream] = process.argv.slice(2);
const pool = new Pool(upstream);
const headers = { 'content-type': 'application/json' };

const app = Fastify({ bodyLimit: 16 * 1024 * 1024 });
app.addContentTypeParser('application/json', { parseAs: 'buffer' }, (_request, body, done) => done(null, body));
app.post('/v1/chat/completions', ({ url: path, body }, reply) => {
  const chunks = [];
  pool.dispatch(
    { path, method: 'POST', headers, body },
    {
      onRequestStart() {},
      onResponseStart: (_controller, status) => void reply.code(status),
      onResponseData: (_controller, chunk) => void chunks.push(chunk),
      onResponseEnd: () => void reply.headers(headers).send(Buffer.concat(chunks)),
      onResponseError: (_controller, error) => void reply.code(502).send(error),
    },
  );
});
await app.listen({ host: '127.0.0.1', port: Number(port) });
