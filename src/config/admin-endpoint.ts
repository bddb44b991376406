import { dirname, resolve } from 'node:path';
import { Type } from '@sinclair/typebox';
import { membersOf } from '../json/access.ts';
import { isObject } from '../json/object.ts';
import { hostOf } from './access.ts';
import { ConfigPath } from './config-path.ts';
import { withFillIns } from './environment.ts';
import { readData } from './files.ts';
import { configFileOf, type Source } from './find.ts';
import { ConfigFile } from './schema.ts';
import { validate } from './shape.ts';
import { STATE_FOLDER } from './store.ts';
import type { Config } from './types.ts';
import { fillVariables } from './variables.ts';

/** What it takes to reach a gateway that is already running. */
export interface AdminEndpoint extends Pick<Config, 'listen' | 'stateDir'> {
  /** Tokens by name; undefined for one whose variable this environment lacks. */
  admins: Map<string, string | undefined>;
}

const Needed = Type.Pick(ConfigFile, ['listen', 'store']);

/** Reads only those keys of the configuration, so it works in a shell that has no provider's key, or no configuration. */
export function loadAdminEndpoint(source: Source): AdminEndpoint {
  const { env, cwd } = source;
  const path = configFileOf(source);
  const root = ConfigPath.root(() => undefined);
  const data = path === undefined ? { value: {}, place: root } : readData(path, root);
  if (!data) throw root.error();

  const { listen, store, auth } = withFillIns(membersOf(data.value), env, data.place);
  const needed = fillVariables({ listen, store: { dir: membersOf(store).dir } }, env, data.place);
  const settings = validate(Needed, needed, data.place);
  const host = settings && hostOf(settings.listen.host, data.place.at('listen', 'host'));
  if (!host || root.mistakeCount > 0) throw root.error();

  const tokenOf = (written: unknown): string | undefined => {
    const apart = ConfigPath.root(() => undefined);
    const token = fillVariables(isObject(written) ? written.token : written, env, apart);
    return typeof token === 'string' && token !== '' && apart.mistakeCount === 0 ? token : undefined;
  };
  return {
    listen: { host, port: settings.listen.port },
    stateDir: resolve(path === undefined ? cwd : dirname(path), settings.store.dir ?? STATE_FOLDER),
    admins: new Map(
      Object.entries(membersOf(membersOf(auth).admins)).map(([name, written]) => [name, tokenOf(written)]),
    ),
  };
}
