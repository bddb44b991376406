import { readFileSync } from 'node:fs';
import { Deployment } from 'kubernetes-models/apps/v1/Deployment';
import { PodDisruptionBudget } from 'kubernetes-models/policy/v1/PodDisruptionBudget';
import { ConfigMap } from 'kubernetes-models/v1/ConfigMap';
import { Service } from 'kubernetes-models/v1/Service';
import { expect, onTestFinished, test } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { configOf } from '../../src/config/load.ts';
import { listen } from '../../src/http/listen.ts';
import { silentLog } from '../../src/telemetry/log.ts';
import { scratchFolder } from '../support/gateway.ts';
import { startRedis } from '../support/redis.ts';

const KINDS: Record<string, any> = { ConfigMap, Deployment, Service, PodDisruptionBudget };
const manifests = parseAllDocuments(readFileSync('docs/examples/kubernetes.yaml', 'utf8')).map((each) => each.toJS());

function passes(manifest: any, kind: string) {
  try {
    Object.assign(new KINDS[kind](), manifest).validate();
    return true;
  } catch {
    return false;
  }
}

/** The schemas let an unknown key pass, whatever it holds. A known one does not take a function. */
function unknownKeys(manifest: any, kind: string, part = manifest): string[] {
  if (typeof part !== 'object') return [];
  return Object.entries(part).flatMap(([key, value]) => {
    part[key] = () => {};
    const unknown = passes(manifest, kind);
    part[key] = value;
    return unknown ? [key] : unknownKeys(manifest, kind, value);
  });
}

test.each(manifests)("the example's $kind fits Kubernetes' schema, and has no key that it lacks", (manifest) => {
  Object.assign(new KINDS[manifest.kind](), manifest).validate();
  expect(unknownKeys(manifest, manifest.kind)).toEqual([]);
  expect(unknownKeys({ ...manifest, metadata: { nmae: 'x' } }, manifest.kind)).toEqual(['nmae']);
});

test("under the example's configuration, a gateway whose store is down is alive and not ready", async () => {
  const redis = await startRedis();
  onTestFinished(() => redis.stop());
  const [{ data }, { spec }] = manifests;
  const { livenessProbe, readinessProbe, ports } = spec.template.spec.containers[0];
  const settings = parse(data['canarygate.yaml']);
  expect(settings.listen.port).toBe(ports[0].containerPort);
  settings.listen = { port: 0 };
  settings.providers.openrouter.baseUrl = 'http://127.0.0.1:1/v1';
  const env = { REDIS_URL: redis.url, BOT_KEY: 'bot', ADMIN_TOKEN: 'admin', OPENROUTER_API_KEY: 'provider' };
  const config = await configOf(settings, { env, cwd: scratchFolder() });
  expect(spec.template.spec.terminationGracePeriodSeconds * 1000).toBeGreaterThan(config.timeouts.total);

  const gateway = await listen(config, { log: silentLog, now: Date.now, random: Math.random });
  onTestFinished(() => gateway.close());
  const probe = () =>
    Promise.all(
      [livenessProbe, readinessProbe].map(async ({ httpGet }) => (await fetch(gateway.url + httpGet.path)).status),
    );
  expect(await probe()).toEqual([200, 200]);
  await redis.kill();
  expect(await probe()).toEqual([200, 503]);
  await redis.restart();
});
