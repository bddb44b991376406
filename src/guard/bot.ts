import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';

const FORWARDED = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGUSR2'] as const;

/** Runs the bot on this process's own input and output, and gives its exit code as a shell would. Rejects if it cannot start. */
export async function runBot([program = '', ...args]: string[], env: NodeJS.ProcessEnv): Promise<number> {
  const bot = spawn(program, args, { env, stdio: 'inherit' });
  const forward = (signal: NodeJS.Signals): boolean => bot.kill(signal);
  for (const signal of FORWARDED) process.on(signal, forward);
  try {
    const [code, signal] = (await once(bot, 'exit')) as [number | null, NodeJS.Signals];
    return code ?? 128 + constants.signals[signal];
  } finally {
    for (const signal of FORWARDED) process.off(signal, forward);
  }
}
