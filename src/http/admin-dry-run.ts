import { type Static, Type } from '@sinclair/typebox';
import { logError } from '../app/log-error.ts';
import type { Service } from '../app/service.ts';
import { beginDryRun, DryRunJob, loadDryRun, stopDryRun } from '../canary/dry-run-job.ts';
import { MAX_REPEAT } from '../canary/messages.ts';
import { OrNull } from '../json/shapes.ts';
import { upstreamNamed } from './admin-models.ts';
import { type Api, describe, EXACT } from './api.ts';
import { ApiError } from './errors.ts';

export const LatestDryRun = Type.Object({ dryRun: OrNull(DryRunJob) });
export type LatestDryRun = Static<typeof LatestDryRun>;

const Order = Type.Object(
  {
    models: Type.Optional(
      Type.Array(Type.String({ maxLength: 300 }), { minItems: 1, uniqueItems: true, description: 'All unless given' }),
    ),
    repeat: Type.Optional(Type.Integer({ minimum: 1, maximum: MAX_REPEAT, description: '1 unless given' })),
  },
  EXACT,
);

/** A dry run can take hours, so it is started and then polled. */
export function adminDryRunRoutes(api: Api, service: Service): void {
  const path = '/canary/dry-run';
  const latest = async (): Promise<LatestDryRun> => ({ dryRun: (await loadDryRun(service.app)) ?? null });

  api.post(
    path,
    {
      schema: { ...describe('operator', 'Start to ask the fixtures, changing no standing', LatestDryRun), body: Order },
    },
    async ({ body: { models, repeat = 1 }, caller }) => {
      const { app } = service;
      const upstreams = models?.map((name) => upstreamNamed(app, name)) ?? [...app.registry.upstreams.values()];
      const dryRun = await beginDryRun(app, { by: caller, repeat, subject: models?.join(', ') ?? 'every model' });
      if (!dryRun)
        throw new ApiError(409, 'dry_run_under_way', 'Another dry run is under way. Wait for it, or stop it.');
      app.canary.dryRunJob(upstreams, dryRun).catch((error: unknown) => logError(app.log, 'dry run', error));
      return { dryRun };
    },
  );
  api.get(path, { schema: describe('viewer', "The latest dry run's progress, or its report", LatestDryRun) }, latest);
  api.delete(path, { schema: describe('operator', 'Stop the dry run that is under way', LatestDryRun) }, async () => {
    await stopDryRun(service.app);
    return latest();
  });
}
