import { type Static, Type } from '@sinclair/typebox';
import { HIDDEN } from '../admin/without-text.ts';
import type { Service } from '../app/service.ts';
import { OrNull, Public } from '../json/shapes.ts';
import { AuditEntry, auditLog } from '../models/audit.ts';
import { type Api, describe, EXACT, PAGE, Paging } from './api.ts';

export const AuditPage = Type.Object({
  items: Type.Array(Type.Object({ ...AuditEntry.properties, subject: Public(AuditEntry.properties.subject) })),
  next: OrNull(Type.String()),
});
export type AuditPage = Static<typeof AuditPage>;

export function adminAuditRoutes(api: Api, service: Service): void {
  api.get(
    '/audit',
    {
      schema: {
        ...describe('viewer', 'Who did what, newest first', AuditPage),
        querystring: Type.Object(Paging, EXACT),
      },
    },
    async ({ query, role }) => {
      const { limit = PAGE, cursor } = query;
      const { rows, next } = await auditLog.page(service.app.store, { before: cursor, reverse: true, limit });
      // On a gateway with no client keys, an item's id is all that it takes to ask for its answer.
      const isHidden = ({ action }: AuditEntry): boolean =>
        role === 'viewer' && ['resolve', 'dismiss', 'retry'].includes(action);
      return { items: rows.map(({ value }) => (isHidden(value) ? { ...value, subject: HIDDEN } : value)), next };
    },
  );
}
