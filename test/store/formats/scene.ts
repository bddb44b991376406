import { configOf } from '../../../src/config/load.ts';
import type { StoreConfig } from '../../../src/config/types.ts';

/** Proof is stored under a hash of the endpoint, so every saved store was written against this port. Reading one calls nobody. */
export const PORT = 47_411;
export const TOKEN = 'admin-token-of-saved-stores';
export const WRITTEN_AT = Date.parse('2027-01-02T12:00:00Z');
export const REF = 'pull/7';
export const ANSWER = { severity: 'high', note: 'Größe ✓' };

export const requestFor = (content: string) => JSON.stringify({ messages: [{ role: 'user', content }] });

/** Its own contract and prompt, so that a change to a built-in one does not make its models unproven. */
export async function sceneConfig(store: StoreConfig) {
  const levels = ['low', 'high'];
  const settings = {
    listen: { port: 0 },
    auth: { admins: { 'on-call': TOKEN } },
    providers: { sim: { baseUrl: `http://127.0.0.1:${PORT}/v1` } },
    models: { good: { provider: 'sim' }, bad: { provider: 'sim' } },
    routes: {
      review: {
        models: ['good', 'bad'],
        contract: {
          schema: { type: 'object', required: ['severity'], properties: { severity: { enum: levels } } },
          severity: { at: '/severity', levels },
        },
        prompt: { user: '{{diff}}' },
        fixtures: [{ id: 'blatant', floor: 'high', diff: '+ eval(input)' }],
      },
    },
  };
  return { ...(await configOf(settings, { env: {}, cwd: import.meta.dirname })), store };
}
