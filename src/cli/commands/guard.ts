import { variable } from '../../config/variables.ts';
import { runBot } from '../../guard/bot.ts';
import { readCheckout } from '../../guard/checkout.ts';
import { botCommand, botEnvironment } from '../../guard/environment.ts';
import { checkRoute, type Target } from '../../guard/gateway-client.ts';
import { startProxy } from '../../guard/proxy.ts';
import { passed, type Summary, summarise } from '../../guard/summary.ts';
import { CHECKOUT_HEADER, formatCheckout } from '../../queue/checkout.ts';
import { REF_BYTES, REF_HEADER } from '../../usage/ref.ts';
import { addressOf } from '../address.ts';
import { BAD_VERDICT, CannotRun } from '../exit.ts';
import { commandLine, type RemoteOptions, sourceOf } from '../options.ts';
import { count } from '../output/format.ts';
import { aside, styled } from '../output/terminal.ts';

type GuardOptions = RemoteOptions & { route: string; ref?: string };

async function targetOf(options: GuardOptions): Promise<Target> {
  const source = sourceOf(options);
  const url = await addressOf(options, source);
  const key = variable(source.env, 'CANARYGATE_KEY')?.trim();
  if (key && /[^ -~]/.test(key)) throw new CannotRun('CANARYGATE_KEY holds a character that no key can have.');
  const ref = options.ref?.trim();
  if (ref !== undefined && (ref === '' || /\p{Cc}/u.test(ref) || Buffer.byteLength(ref) > REF_BYTES))
    throw new CannotRun(`--ref must be one line of text, of 1 to ${REF_BYTES} bytes.`);
  const checkout = await readCheckout(process.cwd());
  return {
    base: `${url.origin}${url.pathname.replace(/\/$/, '')}/routes/${encodeURIComponent(options.route)}`,
    headers: {
      ...(key && { authorization: `Bearer ${key}` }),
      ...(ref && { [REF_HEADER]: Buffer.from(ref).toString('latin1') }),
      ...(checkout && { [CHECKOUT_HEADER]: formatCheckout(checkout) }),
    },
  };
}

function show(summary: Summary, options: GuardOptions): void {
  const { answered, held, unanswered } = summary;
  if (passed(summary)) {
    aside.say(styled('green', `canarygate guard: ${count(answered, 'request')} answered.`));
    return;
  }
  const outcome =
    held.length + unanswered.length === 0
      ? 'The bot asked the gateway nothing. If it had work to do, it does not use the base URL that the guard sets.'
      : `${held.length} held, ${unanswered.length} unanswered, ${answered} answered.`;
  aside.say(styled('red', `canarygate guard: NOT REVIEWED. ${outcome}`));
  for (const { queueId, reason } of held) {
    aside.say(`Held as ${queueId}${reason ? ` (${reason})` : ''}:`);
    aside.command(commandLine(options, 'queue', 'show', queueId));
  }
  for (const cause of new Set(unanswered)) aside.say(`Unanswered: ${cause}`);
}

/** Gives the exit code. Standard output is the bot's, so all that the guard says goes to standard error. */
export async function guard(bot: string[], options: GuardOptions): Promise<number> {
  const target = await targetOf(options);
  const report = (summary: Summary, botCode: number | null): number => {
    if (options.json) aside.json({ passed: passed(summary), ...summary, botExitCode: botCode });
    else show(summary, options);
    return passed(summary) && botCode !== null ? botCode : BAD_VERDICT;
  };
  const problem = await checkRoute(target);
  if (problem) return report({ answered: 0, held: [], unanswered: [`${problem} The bot was not run.`] }, null);

  const proxy = await startProxy(target);
  const code = await runBot(botCommand(bot, proxy), botEnvironment(process.env, proxy)).catch(async (error: Error) => {
    await proxy.close();
    throw new CannotRun(`Cannot run ${bot[0]}: ${error.message}`);
  });
  return report(summarise(await proxy.close()), code);
}
