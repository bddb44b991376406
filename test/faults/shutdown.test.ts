import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { expect, test } from 'vitest';
import { slow } from '../../src/demo/behaviours.ts';
import { eventually, scratchFolder } from '../support/gateway.ts';
import { serveProcess } from '../support/process.ts';
import { startModels } from './rig.ts';

async function start(timeouts = {}) {
  const cwd = scratchFolder();
  const models = await startModels();
  const configure = (more) =>
    writeFileSync(
      join(cwd, 'canarygate.yaml'),
      JSON.stringify(models.settings({ timeouts: { ...timeouts, ...more } })),
    );
  configure({});
  const gateway = await serveProcess({ cwd });
  await gateway.settled();
  const reload = async (more) => {
    configure(more);
    gateway.child.kill('SIGHUP');
    await eventually(() => expect(gateway.output.stdout).toContain('configuration reloaded'));
  };
  return { ...gateway, models, reload };
}

test('a shutdown waits for as long as a reload has raised timeouts.total', async () => {
  // These alone would give a shutdown 3.5 s.
  const gateway = await start({ total: '100ms', client: '1s', store: '100ms' });
  await gateway.reload({ total: '1m' });
  gateway.models.answer(slow(4500));
  const asked = gateway.chat();
  await gateway.models.called(1);
  const exited = gateway.kill('SIGTERM');
  expect([(await asked).status, (await exited).code]).toEqual([200, 0]);
});

test('a log reader that has stalled does not keep the process from exiting', async () => {
  const gateway = await start();
  gateway.child.stdout.pause();
  // Each is refused and logged, and together their lines overfill the pipe.
  await pLimit(16).map(Array.from({ length: 4000 }), () => gateway.chat('{'));
  const exited = once(gateway.child, 'exit');
  gateway.child.kill('SIGTERM');
  expect(await exited).toEqual([0, null]);
  gateway.child.stdout.resume();
  expect((await gateway.exited).stdout).not.toContain('shutting down');
});
