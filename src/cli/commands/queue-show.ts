import type { ItemDetail, Withdrawal } from '../../admin/item-view.ts';
import { isObject } from '../../json/object.ts';
import { transcriptOf } from '../../protocol/transcript.ts';
import type { Attempt } from '../../queue/item.ts';
import { type Exit, GOOD } from '../exit.ts';
import { commandLine, type RemoteOptions } from '../options.ts';
import { when } from '../output/format.ts';
import { out, present, styled } from '../output/terminal.ts';
import { connect, path } from '../remote.ts';

const WITHDRAWALS: Record<Withdrawal, string> = {
  model_halted: 'The model that answered has since been halted.',
  contract_changed: "The answer does not pass its route's contract as it is now.",
};

const asText = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value ?? null));

export function showRequest(request: unknown): void {
  for (const { role, text } of transcriptOf(request).turns) {
    out.heading(`Request: ${role}`);
    out.quote(text);
  }
}

function showAttempt({ model, outcome, latencyMs, providerRequestId, reply, violations, fault }: Attempt): void {
  out.heading(`${model}: ${outcome}, after ${Math.round(latencyMs)} ms`);
  if (providerRequestId) out.line(`The provider's request id: ${providerRequestId}`);
  if (reply) out.quote(reply);
  if (fault) out.say(`  ${fault.summary}`);
  if (fault?.detail) out.quote(fault.detail);
  out.table(
    undefined,
    violations.map(({ code, message }) => [styled('red', code), message]),
    '  ',
  );
}

function showWayOn(options: RemoteOptions, { id, contract }: ItemDetail): void {
  out.heading('What next');
  if (contract) {
    const schema = isObject(contract.schema) ? contract.schema : {};
    const keys = isObject(schema.properties) ? `, with the keys ${Object.keys(schema.properties).join(', ')}` : '';
    const levels = contract.levels.length > 0 ? ` Its severities are ${contract.levels.join(', ')}.` : '';
    out.say(`An answer is ${contract.format.toUpperCase()} that passes the route's contract${keys}.${levels}`);
    out.command(commandLine(options, 'queue', 'resolve', id, '--file', `answer.${contract.format}`));
    out.command(commandLine(options, 'queue', 'retry', id));
  }
  out.command(commandLine(options, 'queue', 'dismiss', id));
}

function showItem(options: RemoteOptions, item: ItemDetail): void {
  const closed = item.closedAt && `${item.status} by ${item.closedBy}, ${when(item.closedAt)}`;
  const facts = Object.entries({
    Item: item.id,
    Status: closed ?? item.status,
    Withdrawn: item.withdrawn && `${WITHDRAWALS[item.withdrawn]} The client no longer gets this answer.`,
    Held: `${when(item.createdAt)}${item.count > 1 ? `, ${item.count} times` : ''}`,
    From: `${item.client}, on the route ${item.route} (${item.requestId})`,
    Ref: item.ref,
    'Also for': item.laterRefs?.join(', '),
    Why: item.message,
    Note: item.note,
    Fixture: item.fixture,
  });
  out.table(
    undefined,
    facts.flatMap(([name, value]) => (value ? [[styled('dim', name), value]] : [])),
  );
  if (item.request === null) out.say('The request and replies were removed to make room.');
  showRequest(item.request);
  for (const attempt of item.attempts) showAttempt(attempt);
  if (item.answeredBy) {
    out.heading(`${item.withdrawn ? 'Withdrawn answer' : 'Answer'} (${item.answeredBy})`);
    out.quote(asText(item.answer));
  }
  if (item.status === 'open') showWayOn(options, item);
}

export async function show(id: string, options: RemoteOptions): Promise<Exit> {
  const item = await (await connect(options)).admin<ItemDetail>(path`/queue/${id}`);
  present(options, item, (data) => showItem(options, data));
  return GOOD;
}
