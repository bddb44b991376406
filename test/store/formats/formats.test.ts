import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { Service } from '../../../src/app/service.ts';
import type { StoreConfig } from '../../../src/config/types.ts';
import { Admission } from '../../../src/http/admission.ts';
import { buildServer } from '../../../src/http/server.ts';
import { FORMAT } from '../../../src/store/format.ts';
import { silentLog } from '../../../src/telemetry/log.ts';
import { scratchFolder } from '../../support/gateway.ts';
import { startRedis } from '../../support/redis.ts';
import { ANSWER, REF, requestFor, sceneConfig, TOKEN, WRITTEN_AT } from './scene.ts';

const saved = (name: string) => gunzipSync(readFileSync(join(import.meta.dirname, `${name}.gz`)));

const RESTORE: Record<string, (format: number) => Promise<StoreConfig>> = {
  async embedded(format) {
    const dir = scratchFolder();
    writeFileSync(join(dir, 'data.mdb'), saved(`${format}.mdb`));
    return { kind: 'embedded', dir };
  },
  async redis(format) {
    const redis = await startRedis();
    onTestFinished(() => redis.stop());
    for (const [command, ...args] of JSON.parse(saved(`${format}.redis.json`).toString()))
      await redis.send(command, ...args);
    return redis.config;
  },
};

const cases = Array.from({ length: FORMAT }, (_, index) =>
  Object.keys(RESTORE).map((kind) => [index + 1, kind] as const),
).flat();

test.each(cases)('what format %i left in the %s store opens whole', async (format, kind) => {
  const service = await Service.open(await sceneConfig(await RESTORE[kind]!(format)), {
    log: silentLog,
    now: () => WRITTEN_AT + 60_000,
    random: Math.random,
  });
  onTestFinished(() => service.close());
  const api = await buildServer(service, new Admission());
  const headers = { 'content-type': 'application/json', authorization: `Bearer ${TOKEN}` };
  const get = async (url: string) => (await api.inject({ url, headers })).json();
  const chat = async (content: string) =>
    (await api.inject({ method: 'POST', url: '/chat/completions', headers, body: requestFor(content) })).json();

  expect((await get('/state')).models).toMatchObject({
    good: { status: 'active', weight: 2, runs: 1, traffic: { total: { delivered: 1, held: format === 1 ? 2 : 3 } } },
    bad: { status: 'halted', weight: 0 },
  });
  const good = await get('/admin/models/good');
  expect(good).toMatchObject({
    live: format === 1 ? [] : [{ stage: 'clear' }],
    state: { suspensions: [] },
    hours: [{ delivered: 1, check: { calls: 0 } }],
  });
  expect(await get('/admin/models/bad')).toMatchObject({
    halt: { evidence: [{ fixture: 'blatant', severity: 'low' }] },
    runs: [{ verdict: 'below_floor' }],
  });
  expect((await get('/admin/models/good/recall')).items).toMatchObject([{ severity: 'high' }]);
  expect((await get('/admin/audit')).items.map(({ action }) => action)).toEqual(['resolve', 'add_fixture', 'halt']);
  expect(await get('/admin/fixtures/export')).toMatchObject([
    { floor: 'high', request: JSON.parse(requestFor('held and resolved')) },
  ]);

  const [open, ...later] = (await get('/admin/queue')).items;
  expect((await get(`/admin/queue/${open.id}`)).attempts).toMatchObject([{ reply: '{"severity":"warning"}' }]);
  expect(later).toMatchObject(format === 1 ? [] : [{ api: 'messages', ref: REF }]);
  expect(await service.app.store.get([{ table: 'meta', id: 'format' }])).toEqual([`${FORMAT}`]);
  expect((await chat('held and open')).error.queue_id).toBe(open.id);
  expect(JSON.parse((await chat('held and resolved')).choices[0].message.content)).toEqual(ANSWER);
});
