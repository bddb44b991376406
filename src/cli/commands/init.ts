import { writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { configFileOf, FILE_NAMES } from '../../config/find.ts';
import { STARTERS, starterConfig } from '../../config/starter.ts';
import { CannotRun, type Exit, GOOD } from '../exit.ts';
import { commandLine, type Options, sourceOf } from '../options.ts';
import { out, present } from '../output/terminal.ts';

export async function init(options: Options & { preset?: string | true; force?: boolean }): Promise<Exit> {
  if (options.preset === true) throw new CannotRun(`Name a preset: ${STARTERS.join(', ')}.`);
  const text = starterConfig(options.preset);
  const file = configFileOf(sourceOf(options)) ?? resolve(FILE_NAMES[0]);
  try {
    writeFileSync(file, text, { flag: options.force ? 'w' : 'wx' });
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    throw new CannotRun(
      code === 'EEXIST' ? `${file} exists. Add --force to replace it.` : `Cannot write the file: ${message}`,
    );
  }
  present(options, { file }, () => {
    out.line(`Wrote ${file}`);
    out.say(
      'It uses the embedded store, in .canarygate beside it. Put your models in it, set CANARY_BASE_URL and CANARY_API_KEY, then:',
    );
    out.command(commandLine(options, 'check', '--providers'));
    out.command(commandLine(options, 'serve'));
    out.say('It prints the base URL to give your bot. Until you set auth.clients, any key will do.');
  });
  return GOOD;
}
