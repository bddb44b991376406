import { Readable } from 'node:stream';
import { type Static, Type } from '@sinclair/typebox';
import type { FastifyReply } from 'fastify';
import { Evidence, loadEvidence } from '../admin/evidence.ts';
import { RunReport, runReport } from '../admin/run-report.ts';
import { loadModelState } from '../admin/state.ts';
import { ModelState } from '../admin/state-schema.ts';
import type { App } from '../app/assemble.ts';
import type { Service } from '../app/service.ts';
import { audit } from '../models/audit.ts';
import { haltByHand } from '../models/halting.ts';
import { promote } from '../models/promotion.ts';
import { Recall, recallJson, recallOf } from '../models/recall.ts';
import type { Upstream } from '../models/upstreams.ts';
import { loadPairs, Pair } from '../monitor/pairs.ts';
import { transact } from '../store/transaction.ts';
import { requireRole } from './access.ts';
import { type Api, describe, EXACT, Id, Reason, SoughtRef } from './api.ts';
import { ApiError } from './errors.ts';

export const Changed = Type.Object({ model: Type.String(), ...ModelState.properties });
export type Changed = Static<typeof Changed>;

const Name = Type.String({ maxLength: 300 });
const ByName = Type.Object({ name: Name });
const Before = Type.Object({ before: Type.Optional(Id) });
const WhichHalt = Type.Object({ halt: Type.Optional(Id), ref: SoughtRef });

export function upstreamNamed({ registry: { upstreams } }: App, name: string): Upstream {
  const upstream = upstreams.get(name);
  if (!upstream)
    throw new ApiError(
      404,
      'model_not_found',
      `There is no such model. The models are: ${[...upstreams.keys()].join(', ')}.`,
      { param: 'model' },
    );
  return upstream;
}

async function changed(app: App, { model }: Upstream): Promise<Changed> {
  const snapshot = await app.registry.snapshot();
  return { model: model.name, ...(await loadModelState(app, snapshot, snapshot.of(model))) };
}

async function sendRecall(
  app: App,
  name: string,
  { halt, ref }: Static<typeof WhichHalt>,
  reply: FastifyReply,
): Promise<void> {
  const { model } = upstreamNamed(app, name);
  const recall = await recallOf(app, (await app.registry.snapshot()).of(model), halt);
  if (!recall)
    throw new ApiError(
      404,
      'halt_not_found',
      `${name} has had no halt with that id. Without one, the list names its halts.`,
      { param: 'halt' },
    );
  await reply
    .type('application/json; charset=utf-8')
    .send(Readable.from(recallJson(recall, ref), { objectMode: false }));
}

/** Halts, promotions, runs and the evidence for them. */
export function adminModelRoutes(api: Api, service: Service): void {
  const Promote = Type.Object(
    {
      model: Name,
      reason: Reason,
      force: Type.Optional(Type.Boolean()),
      relearn: Type.Optional(
        Type.Boolean({ description: 'How it answers from now on becomes its baseline for drift' }),
      ),
    },
    EXACT,
  );
  api.post(
    '/promote',
    { schema: { ...describe('operator', 'Promote a halted, suspended or unproven model', Changed), body: Promote } },
    async ({ body, caller }) => {
      const { app } = service;
      const upstream = upstreamNamed(app, body.model);
      const promotion = await promote(app.registry, upstream, {
        by: caller,
        reason: body.reason,
        force: body.force ?? false,
      });
      if (promotion.kind === 'already_active')
        throw new ApiError(
          409,
          'already_active',
          `${body.model} is not halted, suspended or unproven, so there is nothing to promote.`,
        );
      if (promotion.kind === 'unsupported') {
        const { halt, runs, state } = await loadEvidence(app, upstream);
        const evidence = {
          halt,
          suspensions: state.suspensions,
          runs: runs.filter(({ finishedAt }) => finishedAt >= (halt?.at ?? '')),
        };
        const cause = halt ?? state.suspensions[0];
        const message = `${body.model} was not promoted. ${cause ? `${cause.reason} ` : ''}${promotion.objection} Run the canary, or promote with force.`;
        throw new ApiError(409, 'promotion_unsupported', message, { details: { evidence }, final: true });
      }
      if (body.relearn) await app.drift.relearn(upstream);
      app.log.info({ model: body.model, by: caller, forced: promotion.forced }, 'promoted');
      return changed(app, upstream);
    },
  );

  const HaltBody = Type.Object({ model: Name, reason: Reason }, EXACT);
  api.post(
    '/halt',
    { schema: { ...describe('operator', 'Halt a model by hand', Changed), body: HaltBody } },
    async ({ body, caller }) => {
      const { app } = service;
      const upstream = upstreamNamed(app, body.model);
      await app.registry.edit((edit) => haltByHand(edit, upstream, caller, body.reason));
      app.log.warn({ model: body.model, by: caller }, 'halted');
      return changed(app, upstream);
    },
  );

  const RunBody = Type.Object({ model: Type.Optional(Name) }, EXACT);
  const Runs = Type.Object({ runs: Type.Array(RunReport) });
  api.post(
    '/canary',
    { schema: { ...describe('operator', 'Run the canary now, and answer when it is applied', Runs), body: RunBody } },
    async ({ body, caller }) => {
      const { app } = service;
      const upstreams =
        body.model === undefined ? [...app.registry.upstreams.values()] : [upstreamNamed(app, body.model)];
      await transact(app.store, (tx) =>
        audit(tx, app.now(), { by: caller, action: 'run_canary', subject: body.model ?? 'every model' }),
      );
      return {
        runs: await Promise.all(
          upstreams.map(async (upstream) => runReport(app, upstream, await app.canary.runFresh(upstream))),
        ),
      };
    },
  );

  api.get(
    '/models/:name',
    {
      schema: {
        ...describe('viewer', "A model's evidence and history", Evidence),
        params: ByName,
        querystring: Before,
      },
    },
    ({ params, query }) => loadEvidence(service.app, upstreamNamed(service.app, params.name), query.before),
  );
  api.get(
    '/models/:name/recall',
    {
      schema: {
        ...describe('reviewer', 'What a model delivered between a halt and the last clean run before it', Recall),
        params: ByName,
        querystring: WhichHalt,
      },
    },
    ({ params, query }, reply) => sendRecall(service.app, params.name, query, reply),
  );
  api.get(
    '/models/:name/pairs',
    {
      schema: {
        ...describe(
          'reviewer',
          "A model's latest replies beside another's, newest first",
          Type.Object({ pairs: Type.Array(Pair) }),
        ),
        params: ByName,
      },
    },
    async ({ params }) => {
      const { app } = service;
      return { pairs: await loadPairs(app.store, upstreamNamed(app, params.name).model.name) };
    },
  );
  // The evidence and the recall list, for a name whose slashes are not escaped.
  api.get(
    '/models/*',
    {
      schema: {
        ...describe('viewer', 'Evidence, or a recall list', Evidence),
        hide: true,
        params: Type.Object({ '*': Name }),
        querystring: Type.Composite([Before, WhichHalt]),
      },
    },
    (request, reply) => {
      const {
        params: { '*': path },
        query,
      } = request;
      const { app } = service;
      const name = app.registry.upstreams.has(path) ? path : path.replace(/\/recall$/, '');
      if (name !== path) requireRole(request, 'reviewer');
      return name === path
        ? loadEvidence(app, upstreamNamed(app, name), query.before)
        : sendRecall(app, name, query, reply);
    },
  );
}
