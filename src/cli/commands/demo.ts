import { randomBytes } from 'node:crypto';
import { variable } from '../../config/variables.ts';
import { giveTour, LEFT_HALTED } from '../../demo/tour.ts';
import { openStage, type Stage } from '../../demo/tour-stage.ts';
import type { Beat } from '../../demo/tour-visitor.ts';
import { chat } from '../../protocol/chat/index.ts';
import { silentLog } from '../../telemetry/log.ts';
import { CannotRun, type Exit, GOOD, interruption } from '../exit.ts';
import { commandLine } from '../options.ts';
import { aside, out, styled } from '../output/terminal.ts';

const USUAL_PORT = 8080;
const MAX_PORT = 65_535;

function show(beat: Beat): void {
  if (beat.kind === 'table') out.table(beat.header, beat.rows, '  ');
  else if (beat.kind === 'heading') out.heading(beat.text);
  else if (beat.kind === 'quote') out.quote(beat.text);
  else out.say(beat.text);
}

/** `generated` is the admin token, unless it is the user's own: that may be a real gateway's too, and is not printed. */
function invite({ url }: Stage, generated: string | undefined): void {
  const admin = `-H "Authorization: Bearer ${generated ?? '$ADMIN_TOKEN'}"`;
  const post = (body: object): string => `-H 'Content-Type: application/json' -d '${JSON.stringify(body)}'`;
  const review = { model: 'review', ...chat.build({ user: 'file: app.js\n\n+ eval(req.query.code);' }) };
  const tries = {
    'Have a change reviewed': `${url}/v1/chat/completions ${post(review)}`,
    "See each model's standing": `${url}/state`,
    'List the held requests': `${url}/admin/queue ${admin}`,
    [`Promote ${LEFT_HALTED}`]: `${url}/admin/promote ${admin} ${post({ model: LEFT_HALTED, reason: 'It has had a clean run.' })}`,
  };
  for (const [purpose, request] of Object.entries(tries)) {
    out.line();
    out.say(`${purpose}:`);
    out.command(`curl -s ${request}`);
  }
  out.line();
  out.say('Or use the command line:');
  out.command(`${generated ? `ADMIN_TOKEN=${generated} ` : ''}${commandLine({ url }, 'state', LEFT_HALTED)}`);
  out.line();
  out.line('Console:     ', styled('cyan', `${url}/console`));
  out.line('Admin token: ', generated ?? 'the value of ADMIN_TOKEN');
  out.line();
  out.line(styled('bold', `The demo is up at ${url} (simulated models; Ctrl-C stops it)`));
}

export async function demo({ json, port }: { json?: boolean; port?: string }): Promise<Exit> {
  if (port !== undefined && !(/^\d+$/.test(port) && Number(port) <= MAX_PORT))
    throw new CannotRun(`--port must be a number from 0 to ${MAX_PORT}, not "${port}".`);
  const interrupted = interruption();
  const own = variable(process.env, 'ADMIN_TOKEN');
  const env = { PORT: port ?? variable(process.env, 'PORT'), ADMIN_TOKEN: own ?? randomBytes(16).toString('hex') };
  const generated = own ? undefined : env.ADMIN_TOKEN;
  const stage = await openStage(env, USUAL_PORT, { log: silentLog, now: Date.now, random: Math.random });
  try {
    const voice = json ? aside : out;
    voice.say(styled('bold', 'A real gateway in front of three SIMULATED models.'), ' No provider is called.');
    voice.say(styled('dim', `${stage.store} is removed on exit.`));
    const tour: Beat[] = [];
    if (await Promise.race([giveTour(stage, json ? (beat) => tour.push(beat) : show), interrupted])) return GOOD;
    if (json) out.json({ url: stage.url, console: `${stage.url}/console`, adminToken: generated, tour });
    else invite(stage, generated);
    await interrupted;
    return GOOD;
  } finally {
    await stage.close();
  }
}
