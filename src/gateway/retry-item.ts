import { audit } from '../models/audit.ts';
import { type ActionResult, loadItem, withItem } from '../queue/actions.ts';
import { closeItem } from '../queue/closing.ts';
import { addFailure } from '../queue/holds.ts';
import { explainFailure } from './failure.ts';
import { handle } from './handle.ts';
import type { Gateway } from './types.ts';
import { resolutionOf, type Validated, validate } from './validate.ts';

const ONLY_A_STEP =
  'The model called a tool, which only its agent can run. Run the agent again, or answer the item yourself.';

/** Sends a queue item through its route again. A valid reply resolves it; anything else is added to its attempts. */
export async function retryItem(gateway: Gateway, id: string, by: string): Promise<ActionResult> {
  const held = await loadItem(gateway, id, 'open');
  if ('kind' in held) return held;
  const { route, request, contract, item } = held;
  const { now } = gateway;
  const context = {
    id: item.requestId,
    route,
    client: item.client,
    ref: item.ref,
    request,
    signal: new AbortController().signal,
  };
  return handle<Validated, ActionResult>(gateway, context, {
    reading: { format: contract.format },
    decide: (answer) => validate(gateway, context, contract, answer),
    deliver: (reply) =>
      withItem(gateway, id, 'open', async (tx, open) => {
        if (reply.pass.judged === 'step') return { kind: 'still_held', message: ONLY_A_STEP };
        await closeItem(tx, open, { action: 'retry', by, resolution: resolutionOf(reply, now()) }, now());
        return { kind: 'done' };
      }),
    fail: (failover) =>
      withItem(gateway, id, 'open', async (tx, open) => {
        const failure = explainFailure(failover, context, now());
        await addFailure(tx, open, failure);
        audit(tx, now(), { by, action: 'retry', subject: id, reason: `Held again: ${failure.reason}.` });
        return { kind: 'still_held', message: failure.message };
      }),
  });
}
