#!/usr/bin/env node
import { Command } from 'commander';
import { ConfigError } from '../config/error.ts';
import { StoreUnavailable } from '../store/store.ts';

const program = new Command('canarygate');
program
  .command('serve')
  .option('-c, --config <file>')
  .action(async ({ config }: { config?: string }) => (await import('./serve.ts')).serve(config));
program.command('demo').action(async () => void (await (await import('./demo.ts')).demo({})));

await program.parseAsync().catch((error: unknown) => {
  if (!(error instanceof ConfigError || error instanceof StoreUnavailable)) throw error;
  console.error(error.message);
  process.exit(2);
});
