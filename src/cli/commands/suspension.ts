import type { Evidence } from '../../admin/evidence.ts';
import type { UnheardSample } from '../../models/suspension.ts';
import { canaryLine, commandLine, type RemoteOptions } from '../options.ts';
import { when } from '../output/format.ts';
import { out } from '../output/terminal.ts';

function showSample({ asked, violations, lower, same, higher, otherLabel }: UnheardSample): void {
  if (asked === 0) return;
  out.say(`Its last ${asked} unheard replies, beside those that were delivered:`);
  const counts = { lower, 'the same': same, higher, 'another label': otherLabel, 'broke the contract': violations };
  out.table(
    undefined,
    Object.entries(counts).flatMap(([name, count]) => (count > 0 ? [[`${count}`, name]] : [])),
    '  ',
  );
}

export function showSuspensions({ state }: Evidence): void {
  for (const { route, at, reason, sample } of state.suspensions) {
    out.heading(`Suspended from ${route} ${when(at)}`);
    out.say(reason);
    showSample(sample);
  }
}

/** For a model that is suspended and not halted. */
export function showWayBack(options: RemoteOptions, { model, objection }: Evidence): void {
  const promote = ['promote', model, '--reason'];
  out.heading('What next');
  out.say('List what it delivered since before the fall, for a second review:');
  out.command(commandLine(options, 'recall', model));
  if (!objection) {
    out.say('Its unheard sample is sound, so it may be promoted:');
    out.command(commandLine(options, ...promote, 'what was fixed'));
    return;
  }
  out.say(`${objection} Once the cause is fixed, a canary run starts a new sample of live requests:`);
  out.command(canaryLine(options, model));
  out.say('Or overrule the evidence. The audit log records that you did:');
  out.command(commandLine(options, ...promote, 'why it is safe', '--force'));
}
