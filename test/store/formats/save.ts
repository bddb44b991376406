// Saves what this version stores, on each store, for later versions to open: npx tsx test/store/formats/save.ts VERSION
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { competent } from '../../../src/demo/behaviours.ts';
import { startSimulatedProvider } from '../../../src/demo/provider.ts';
import { listen } from '../../../src/http/listen.ts';
import { silentLog } from '../../../src/telemetry/log.ts';
import { startRedis } from '../../support/redis.ts';
import { freshStoreConfig } from '../../support/stores.ts';
import { ANSWER, PORT, REF, requestFor, sceneConfig, TOKEN, WRITTEN_AT } from './scene.ts';

const saying = (severity: string) => (call) =>
  call.kind === 'probe'
    ? competent(call)
    : JSON.stringify({ severity: call.prompt.includes('held') ? 'warning' : severity });
const provider = await startSimulatedProvider({ good: saying('high'), bad: saying('low') }, { port: PORT });

async function play(store) {
  const offset = WRITTEN_AT - Date.now();
  const gateway = await listen(await sceneConfig(store), {
    log: silentLog,
    now: () => Date.now() + offset,
    random: Math.random,
  });
  const headers = { 'content-type': 'application/json', authorization: `Bearer ${TOKEN}` };
  const post = (path: string, body: string) => fetch(gateway.url + path, { method: 'POST', headers, body });
  await post('/chat/completions', requestFor('delivered'));
  await post('/chat/completions', requestFor('held and open'));
  const id = (await post('/chat/completions', requestFor('held and resolved'))).headers.get('x-canarygate-queue-id');
  await post(`/admin/queue/${id}/resolve`, JSON.stringify({ answer: ANSWER, fixture: true }));
  await fetch(`${gateway.url}/messages`, {
    method: 'POST',
    headers: { ...headers, 'x-canarygate-ref': REF },
    body: requestFor('held in Messages'),
  });
  await new Promise((resolve) => setTimeout(resolve, 1000));
  await gateway.close();
}

const save = (name: string, bytes: Buffer | string) =>
  writeFileSync(join(import.meta.dirname, `${process.argv[2]}.${name}.gz`), gzipSync(bytes), { flag: 'wx' });

const embedded = await freshStoreConfig('embedded');
await play(embedded.config);
save('mdb', readFileSync(join((embedded.config as { dir: string }).dir, 'data.mdb')));

const redis = await startRedis();
await play(redis.config);
const commands = [];
for (const key of await redis.send('KEYS', '*')) {
  if ((await redis.send('TYPE', key)) === 'string') commands.push(['SET', key, await redis.send('GET', key)]);
  else commands.push(['ZADD', key, ...(await redis.send('ZRANGE', key, 0, -1)).flatMap((id: string) => ['0', id])]);
}
save('redis.json', JSON.stringify(commands));
await Promise.all([provider.close(), embedded.stop(), redis.stop()]);
