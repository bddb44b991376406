import { Type } from '@sinclair/typebox';
import type { Service } from '../app/service.ts';
import { allows } from '../config/roles.ts';
import { loadReport } from '../report/load.ts';
import { Report } from '../report/schema.ts';
import { HOURS_KEPT } from '../usage/stats.ts';
import { type Api, describe, EXACT, routeNamed } from './api.ts';
import { ApiError } from './errors.ts';

const WEEK_HOURS = 7 * 24;

export function adminReportRoutes(api: Api, service: Service): void {
  const hours = Type.Integer({
    minimum: 0,
    maximum: HOURS_KEPT,
    description: `Whole hours before the one under way; ${WEEK_HOURS} unless given`,
  });
  const schema = {
    ...describe(
      'viewer',
      "What enforcing did or would have done on a route, and how the route's shadows compare",
      Report,
    ),
    params: Type.Object({ name: Type.String() }),
    querystring: Type.Object({ hours: Type.Optional(hours) }, EXACT),
  };
  api.get('/routes/:name/report', { schema }, async ({ params, query, role }) => {
    const route = routeNamed(service.app, params.name);
    if (!route.contract)
      throw new ApiError(400, 'no_contract', `The route ${route.name} has no contract, so there is nothing to report.`);
    const options = { hours: query.hours ?? WEEK_HOURS, mayQuote: allows(role, 'reviewer') };
    return loadReport(service.app, route, route.contract, options);
  });
}
