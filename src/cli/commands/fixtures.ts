import type { AddedFixture, Expectation } from '../../fixtures/added.ts';
import type { Capture } from '../../fixtures/captures.ts';
import type { FixtureDetail, FixtureList } from '../../http/admin-fixtures.ts';
import { CannotRun, type Exit, GOOD } from '../exit.ts';
import { commandLine, type RemoteOptions } from '../options.ts';
import { out, present, styled } from '../output/terminal.ts';
import { connect, path } from '../remote.ts';
import { showRequest } from './queue-show.ts';

const expected = ({ floor, expect }: Expectation): string => floor ?? JSON.stringify(expect ?? {});

function showFixtures(options: RemoteOptions, { items, captures }: FixtureList): void {
  const rows = [
    ...items.map((item) => [
      item.id,
      item.route,
      styled(item.status === 'advisory' ? 'yellow' : 'green', item.status),
      expected(item),
      item.subject,
    ]),
    ...captures.map((order) => [
      order.id,
      order.route,
      'waiting',
      expected(order),
      `a request with "${order.containing}"`,
    ]),
  ];
  if (rows.length === 0)
    out.say('No fixtures have been added. `fixtures capture` and `queue resolve --fixture` add one.');
  else out.table(['ID', 'ROUTE', 'STATUS', 'FLOOR', 'SUBJECT'], rows);
  const advisory = items.find(({ status }) => status === 'advisory');
  if (!advisory) return;
  out.line();
  out.say('An advisory fixture is asked and reported, but cannot strike or halt until it is confirmed:');
  out.command(commandLine(options, 'fixtures', 'show', advisory.id));
  out.command(commandLine(options, 'fixtures', 'confirm', advisory.id));
}

export async function list(options: RemoteOptions): Promise<Exit> {
  const fixtures = await (await connect(options)).admin<FixtureList>('/fixtures');
  present(options, fixtures, (data) => showFixtures(options, data));
  return GOOD;
}

export async function show(id: string, options: RemoteOptions): Promise<Exit> {
  const fixture = await (await connect(options)).admin<FixtureDetail>(path`/fixtures/${id}`);
  present(options, fixture, ({ status, route, request, results }) => {
    out.say(`${id} is ${status} on the route ${route}, and expects ${expected(fixture)}.`);
    showRequest(request);
    out.line();
    out.table(
      ['MODEL', 'LATEST', 'SEVERITY', 'MISSED'],
      results.map(({ model, latest, missed, answered }) => [
        model,
        latest?.verdict ?? 'not asked yet',
        latest?.severity ?? '',
        `${missed} of ${answered}`,
      ]),
    );
  });
  return GOOD;
}

function expectationOf(text: string | undefined): unknown {
  try {
    return text === undefined ? undefined : JSON.parse(text);
  } catch (error) {
    throw new CannotRun(`--expect must be JSON, such as {"/label":"billing"}: ${(error as Error).message}`);
  }
}

export async function capture(
  options: RemoteOptions & { route: string; containing: string; floor?: string; expect?: string },
): Promise<Exit> {
  const { route, containing, floor } = options;
  const body = { route, containing, floor, expect: expectationOf(options.expect) };
  const order = await (await connect(options)).admin<Capture>('/fixtures/capture', { method: 'POST', body });
  present(options, order, () => {
    out.say(`The next request on ${route} that holds "${containing}" becomes an advisory fixture. Run the bot, then:`);
    out.command(commandLine(options, 'fixtures'));
  });
  return GOOD;
}

export async function confirm(id: string, options: RemoteOptions): Promise<Exit> {
  const remote = await connect(options);
  const fixture = await remote.admin<AddedFixture>(path`/fixtures/${id}/confirm`, { method: 'POST', body: {} });
  present(options, fixture, () => out.say(`Confirmed ${id}. From the next run on, it can strike or halt a model.`));
  return GOOD;
}

export async function remove(id: string, options: RemoteOptions): Promise<Exit> {
  const removed = await (await connect(options)).admin(path`/fixtures/${id}`, { method: 'DELETE' });
  present(options, removed, () => out.say(`Removed ${id}.`));
  return GOOD;
}

export async function exportAll(options: RemoteOptions & { route?: string; status?: string }): Promise<Exit> {
  const { route, status } = options;
  const remote = await connect(options);
  const { items } = await remote.admin<FixtureList>('/fixtures');
  const routes = [
    ...new Set(items.filter((item) => item.status === (status ?? item.status)).map((item) => item.route)),
  ];
  // A fixture that was confirmed for one route could halt every model of another.
  if (route === undefined && routes.length > 1)
    throw new CannotRun(`A fixtures file belongs to one route. Choose one with --route: ${routes.join(', ')}.`);
  out.json(await remote.admin('/fixtures/export', { query: { route, status } }), 2);
  return GOOD;
}
