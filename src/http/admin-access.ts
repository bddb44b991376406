import { type Static, Type } from '@sinclair/typebox';
import { ClientList, loadClients } from '../admin/clients.ts';
import type { Service } from '../app/service.ts';
import { ROLES } from '../config/roles.ts';
import { OneOf, Public } from '../json/shapes.ts';
import { type Api, describe } from './api.ts';

export const Me = Type.Object({ name: Public(Type.String()), role: OneOf(ROLES) });
export type Me = Static<typeof Me>;

/** Who the admins and the clients are. */
export function adminAccessRoutes(api: Api, service: Service): void {
  api.get('/me', { schema: describe('viewer', "The token's name and role", Me) }, async ({ caller, role }) => ({
    name: caller,
    role,
  }));

  api.get('/clients', { schema: describe('viewer', "Each client's limits, spend and holds", ClientList) }, () =>
    loadClients(service.app),
  );
}
