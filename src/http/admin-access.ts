import { type Static, Type } from '@sinclair/typebox';
import { ROLES } from '../config/roles.ts';
import { OneOf, Public } from '../json/shapes.ts';
import { type Api, describe } from './api.ts';

export const Me = Type.Object({ name: Public(Type.String()), role: OneOf(ROLES) });
export type Me = Static<typeof Me>;

/** Who the admins and the clients are. */
export function adminAccessRoutes(api: Api): void {
  api.get('/me', { schema: describe('viewer', "The token's name and role", Me) }, async ({ caller, role }) => ({
    name: caller,
    role,
  }));
}
