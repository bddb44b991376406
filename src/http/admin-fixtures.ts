import { Readable } from 'node:stream';
import { type Static, Type } from '@sinclair/typebox';
import type { Service } from '../app/service.ts';
import { checkFixture } from '../contract/grade.ts';
import { AddedFixture, addedFixtures, Expectation, loadAdded, MAX_ADDED, ruleOnFixture } from '../fixtures/added.ts';
import { Capture, MAX_CAPTURES } from '../fixtures/captures.ts';
import { ModelResults, resultsOn } from '../fixtures/results.ts';
import { mapInSlices } from '../json/map-in-slices.ts';
import { fixturesFull } from './admin-queue.ts';
import { type Api, ById, describe, EXACT, routeNamed } from './api.ts';
import { ApiError } from './errors.ts';

export const FixtureList = Type.Object({
  items: Type.Array(AddedFixture),
  captures: Type.Array(Capture, { description: 'Orders that are still waiting for their request' }),
});
export type FixtureList = Static<typeof FixtureList>;

const InFileForm = Type.Object({
  id: Type.String(),
  ...Expectation.properties,
  api: AddedFixture.properties.api,
  request: Type.Optional(Type.Record(Type.String(), Type.Unknown())),
});

const Exported = Type.Object({
  id: Type.String(),
  advisory: Type.Optional(Type.Boolean({ description: 'Not confirmed: from a file too, it cannot strike or halt' })),
  ...Type.Omit(InFileForm, ['id']).properties,
});

export const FixtureDetail = Type.Object({
  ...AddedFixture.properties,
  ...InFileForm.properties,
  results: Type.Array(ModelResults, { description: 'For each model of its route' }),
});
export type FixtureDetail = Static<typeof FixtureDetail>;

const notFound = (id: string): ApiError => new ApiError(404, 'fixture_not_found', `There is no added fixture ${id}.`);

/** Fixtures that were added while the gateway ran. */
export function adminFixtureRoutes(api: Api, service: Service): void {
  api.get('/fixtures', { schema: describe('reviewer', 'List added fixtures', FixtureList) }, async () => {
    const { store, captures } = service.app;
    const [added, waiting] = await Promise.all([addedFixtures.all(store), captures.refresh()]);
    return { items: [...added.values()], captures: waiting };
  });

  const Which = Type.Object(
    { route: Type.Optional(Type.String()), status: Type.Optional(AddedFixture.properties.status) },
    EXACT,
  );
  api.get(
    '/fixtures/export',
    {
      schema: {
        ...describe('reviewer', 'Added fixtures, as a fixtures file', Type.Array(Exported)),
        querystring: Which,
      },
    },
    async ({ query }, reply) => {
      const found = await loadAdded(
        service.app.store,
        ({ route, status }) => route === (query.route ?? route) && status === (query.status ?? status),
      );
      const written = await mapInSlices(found, ({ added, fixture }) =>
        JSON.stringify(added.status === 'advisory' ? { ...fixture, advisory: true } : fixture),
      );
      const pieces = ['[', ...written.map((json, index) => (index > 0 ? `,${json}` : json)), ']'];
      return reply.type('application/json; charset=utf-8').send(Readable.from(pieces) as never);
    },
  );

  api.get(
    '/fixtures/:id',
    {
      schema: {
        ...describe('reviewer', 'One added fixture, with its request and how the models fare on it', FixtureDetail),
        params: ById,
      },
    },
    async ({ params: { id } }) => {
      const { store, config } = service.app;
      const [found] = await loadAdded(store, (added) => added.id === id);
      if (!found) throw notFound(id);
      const route = config.routes.get(found.added.route);
      return { ...found.added, ...found.fixture, results: route ? await resultsOn(store, route, id) : [] };
    },
  );

  const Order = Type.Object(
    { route: Type.String(), containing: Type.String({ minLength: 1, maxLength: 1000 }), ...Expectation.properties },
    EXACT,
  );
  api.post(
    '/fixtures/capture',
    {
      schema: {
        ...describe('operator', 'Turn the next request that holds some text into a fixture', Capture),
        body: Order,
      },
    },
    async ({ body, caller }) => {
      const { store, captures } = service.app;
      const { contract } = routeNamed(service.app, body.route);
      if (!contract)
        throw new ApiError(400, 'invalid_fixture', `The route ${body.route} has no contract, so it has no fixtures.`, {
          param: 'route',
        });
      const problem = checkFixture(contract, {
        id: 'captured',
        floor: body.floor,
        expect: body.expect,
        input: body.containing,
      });
      if (problem) throw new ApiError(400, 'invalid_fixture', `That would not be a valid fixture: ${problem}`);
      if ((await store.count(addedFixtures.name)) >= MAX_ADDED) throw fixturesFull();
      const capture = await captures.order({ ...body, by: caller });
      if (!capture)
        throw new ApiError(409, 'captures_full', `${MAX_CAPTURES} captures are waiting already. Remove some first.`);
      return capture;
    },
  );

  api.post(
    '/fixtures/:id/confirm',
    { schema: { ...describe('operator', 'Let an added fixture strike and halt', AddedFixture), params: ById } },
    async ({ params: { id }, caller }) => {
      const { store, now } = service.app;
      const confirmed = await ruleOnFixture(store, id, 'confirm', caller, now());
      if (!confirmed) throw notFound(id);
      return confirmed;
    },
  );

  const Removed = Type.Object({ removed: Type.String() });
  api.delete(
    '/fixtures/:id',
    { schema: { ...describe('operator', 'Remove an added fixture, or a waiting capture', Removed), params: ById } },
    async ({ params: { id }, caller }) => {
      const { store, captures, now } = service.app;
      if (!(await ruleOnFixture(store, id, 'remove', caller, now())) && !(await captures.cancel(id, caller)))
        throw notFound(id);
      return { removed: id };
    },
  );
}
