import { type Static, Type } from '@sinclair/typebox';
import pLimit from 'p-limit';
import { ItemDetail, ItemList, itemDetail, listed } from '../admin/item-view.ts';
import type { App } from '../app/assemble.ts';
import type { Service } from '../app/service.ts';
import { MAX_ADDED } from '../fixtures/added.ts';
import { retryItem } from '../gateway/retry-item.ts';
import { OneOf } from '../json/shapes.ts';
import { type ActionResult, dismiss, makeFixture, resolve } from '../queue/actions.ts';
import { HoldReason, ItemStatus } from '../queue/item.ts';
import { listItems } from '../queue/reading.ts';
import { type Api, ById, describe, EXACT, Id, PAGE, Paging, Reason, SoughtRef } from './api.ts';
import { ApiError } from './errors.ts';

export type { ItemDetail };

export const BulkReport = Type.Object({
  results: Type.Array(
    Type.Object({
      id: Type.String(),
      done: Type.Boolean(),
      code: Type.Optional(Type.String()),
      message: Type.Optional(Type.String()),
    }),
  ),
});
export type BulkReport = Static<typeof BulkReport>;

/** A provider that has just recovered should not get the whole backlog at once. */
const BULK_CONCURRENCY = 4;

export const fixturesFull = (): ApiError =>
  new ApiError(409, 'fixtures_full', `There are ${MAX_ADDED} added fixtures already. Export or remove some first.`);

function errorOf(id: string, ruling: Exclude<ActionResult, { kind: 'done' }>): ApiError {
  switch (ruling.kind) {
    case 'not_found':
      return new ApiError(404, 'item_not_found', `There is no queue item ${id}.`);
    case 'wrong_status': {
      const { status, closedBy } = ruling.item;
      return status === 'open'
        ? new ApiError(409, 'not_resolved', `${id} is still open. Resolve it first.`)
        : new ApiError(409, 'already_closed', `${id} was already ${status} by ${closedBy}.`);
    }
    case 'route_gone':
      return new ApiError(
        409,
        'route_gone',
        `The route ${ruling.route} is gone or has no contract now, so ${id} can only be dismissed.`,
      );
    case 'bad_answer': {
      const { violations } = ruling;
      const problems = violations.map(({ code, message }) => `${message} [${code}]`).join(' ');
      return new ApiError(400, 'invalid_answer', `The answer does not pass the contract. ${problems}`, {
        param: 'answer',
        details: { violations },
      });
    }
    case 'still_held':
      return new ApiError(409, 'still_held', `The retry failed, so ${id} is still held. ${ruling.message}`, {
        final: true,
      });
    case 'withdrawn':
      return new ApiError(
        409,
        'answer_withdrawn',
        `The model that answered ${id} has since been halted, so its answer cannot be a floor.`,
      );
    case 'trimmed':
      return new ApiError(409, 'request_removed', `The request of ${id} was removed to make room in the queue.`);
    case 'has_fixture':
      return new ApiError(409, 'has_fixture', `${id} is the fixture ${ruling.fixture} already.`);
    case 'fixtures_full':
      return fixturesFull();
  }
}

async function loadDetail(app: App, id: string, ruling: ActionResult = { kind: 'done' }): Promise<ItemDetail> {
  if (ruling.kind !== 'done') throw errorOf(id, ruling);
  const item = await itemDetail(app, id);
  if (!item) throw errorOf(id, { kind: 'not_found' });
  return item;
}

/** The manual queue, for the people who work it. */
export function adminQueueRoutes(api: Api, service: Service): void {
  const Filter = Type.Object(
    {
      status: Type.Optional(ItemStatus),
      route: Type.Optional(Type.String({ pattern: '^[\\w.~-]{1,100}$' })),
      reason: Type.Optional(HoldReason),
      ref: SoughtRef,
      ...Paging,
    },
    EXACT,
  );
  api.get(
    '/queue',
    {
      schema: {
        ...describe('reviewer', 'List queue items: open ones unless told, oldest first', ItemList),
        querystring: Filter,
      },
    },
    async ({ query }) => {
      const { status = 'open', route, reason, ref, limit = PAGE, cursor } = query;
      const { app } = service;
      const page = await listItems(app.store, { status, route, reason, ref }, limit, cursor);
      return { ...page, items: await Promise.all(page.items.map((item) => listed(app, item))) };
    },
  );

  const onItem = (summary: string) => ({ ...describe('reviewer', summary, ItemDetail), params: ById });

  api.get('/queue/:id', { schema: onItem('One item, whole') }, ({ params }) => loadDetail(service.app, params.id));

  const Resolve = Type.Object(
    {
      answer: Type.Unknown({ description: "A value that passes the route's contract, or its text" }),
      fixture: Type.Optional(Type.Boolean()),
    },
    EXACT,
  );
  api.post(
    '/queue/:id/resolve',
    { schema: { ...onItem("Resolve an item with a person's answer"), body: Resolve } },
    async ({ params: { id }, body, caller }) =>
      loadDetail(
        service.app,
        id,
        await resolve(service.app, id, { by: caller, answer: body.answer, fixture: body.fixture ?? false }),
      ),
  );

  const Dismiss = Type.Object({ reason: Type.Optional(Reason) }, EXACT);
  api.post(
    '/queue/:id/dismiss',
    { schema: { ...onItem('Close an item with no answer'), body: Dismiss } },
    async ({ params: { id }, body, caller }) =>
      loadDetail(service.app, id, await dismiss(service.app, id, caller, body.reason)),
  );

  api.post(
    '/queue/:id/retry',
    { schema: onItem('Send an item through its route again') },
    async ({ params: { id }, caller }) => loadDetail(service.app, id, await retryItem(service.app, id, caller)),
  );

  api.post(
    '/queue/:id/fixture',
    { schema: onItem('Make an advisory fixture of a resolved item') },
    async ({ params: { id }, caller }) => loadDetail(service.app, id, await makeFixture(service.app, id, caller)),
  );

  const Bulk = Type.Object(
    {
      action: OneOf(['retry', 'dismiss']),
      ids: Type.Array(Id, { minItems: 1, maxItems: 500, uniqueItems: true }),
      reason: Type.Optional(Reason),
    },
    EXACT,
  );
  api.post(
    '/queue/bulk',
    { schema: { ...describe('reviewer', 'Retry or dismiss many items', BulkReport), body: Bulk } },
    async ({ body, caller }) => {
      const { app } = service;
      const results = await pLimit(BULK_CONCURRENCY).map(body.ids, async (id) => {
        const ruling = await (body.action === 'retry'
          ? retryItem(app, id, caller)
          : dismiss(app, id, caller, body.reason));
        if (ruling.kind === 'done') return { id, done: true };
        const { code, message } = errorOf(id, ruling).problem;
        return { id, done: false, code, message };
      });
      return { results };
    },
  );
}
