import type { ModelState } from '../../admin/state-schema.ts';
import type { RunSummary } from '../../models/records.ts';
import { commandLine, type Options } from '../options.ts';
import { escapeControlChars } from './escape.ts';
import { metFaults, runFindings } from './format.ts';

type Fields = Record<string, unknown>;

/** A bot that swallows errors shows none of these, so this may be the only place where a person sees them. */
const REFUSALS: Record<string, string> = {
  model_not_found: "no route takes it. Check the route's name in the client's base URL or model",
  invalid_api_key: "the client's key is missing or unknown",
  unsupported_media_type: 'it lacks the header Content-Type: application/json',
};

/** Tells a gateway's log to a person at a terminal: what happened, and what to type next. */
export function narrator(options: Options): (message: string, fields: Fields) => string {
  const command = (...words: string[]): string => `  ${commandLine(options, ...words)}`;

  function listening({ url, store, routes }: Fields): string[] {
    const addresses = (routes as string[]).map(
      (route) => `  Base URL of the route ${route}: ${url}/routes/${route}/v1`,
    );
    return [`canarygate is listening on ${url}`, ...addresses, `  Console: ${url}/console`, `  ${store}`];
  }

  function run(report: RunSummary & { model: string }): string[] {
    const { model, trigger, contractFailures } = report;
    const result = `Canary run of ${model} (${trigger}): ${runFindings(report)}.`;
    if (metFaults(report))
      return [result, "  It will be asked again. For the provider's own words:", command('check', '--providers')];
    return contractFailures > 0 ? [result, '  To read the reply:', command('state', model)] : [result];
  }

  function standing({
    model,
    status,
    reason,
  }: {
    model: string;
    status: ModelState['status'];
    reason?: string;
  }): string[] {
    if (status === 'active') return [`${model} is active.`];
    if (status === 'unproven') return [`${model} is unproven: it gets checked traffic after a clean canary run.`];
    return [
      `${model} is HALTED, and gets no traffic until a person promotes it. ${reason}`,
      '  For the evidence and the way back:',
      command('state', model),
    ];
  }

  function lines(message: string, fields: Fields): string[] {
    const { requestId, route, model, ms, reason, queueId, code } = fields;
    const work = fields.ref ? `, for ${fields.ref}` : '';
    switch (message) {
      case 'canarygate is listening':
        return listening(fields);
      case 'no admin token is set, so a generated one is in use':
        return [`The console's admin token is in ${fields.file}`];
      case 'canary run applied':
        return run(fields as Parameters<typeof run>[0]);
      case 'model status':
        return standing(fields as Parameters<typeof standing>[0]);
      case 'delivered':
        return [`Delivered ${requestId} on ${route}, from ${model}, in ${ms} ms${work}.`];
      case 'held':
        return [
          `Held ${requestId} on ${route} (${reason})${work}. To read it:`,
          command('queue', 'show', `${queueId}`),
        ];
      case 'refused':
        return [`Refused ${requestId}${work}: ${REFUSALS[`${code}`] ?? code}.`];
      default:
        return [Object.keys(fields).length > 0 ? `${message} ${JSON.stringify(fields)}` : message];
    }
  }

  return (message, fields) => lines(message, fields).map(escapeControlChars).join('\n');
}
