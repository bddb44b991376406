import type { Contract } from '../contract/types.ts';
import { isFinal, type StoredItem } from '../queue/item.ts';
import { RequestKey } from '../queue/request-key.ts';
import { retryWhileUnavailable } from '../store/retry.ts';
import type { Call } from '../upstream/types.ts';
import { crossCheck, needsCrossCheck } from './cross-check.ts';
import type { Failover, UpstreamAnswer } from './failover.ts';
import { explainFailure } from './failure.ts';
import { closeAfterOutage, hold } from './hold.ts';
import type { Chosen, Decision, Policy } from './policy.ts';
import { storedReply } from './stored-reply.ts';
import type { Gateway, RequestContext, Result } from './types.ts';
import { resolutionOf, type Validated, validate } from './validate.ts';

/** For a route with a contract: the client gets what was validated, or else the request is held for a person. */
export class EnforcePolicy implements Policy<Validated, Result> {
  readonly withholds = true;
  readonly reading: Pick<Call, 'format'>;
  private readonly key: RequestKey;

  constructor(
    private readonly gateway: Gateway,
    private readonly context: RequestContext,
    private readonly contract: Contract,
  ) {
    this.reading = { format: contract.format };
    this.key = new RequestKey(context, contract.tool);
  }

  findItem(): Promise<StoredItem | undefined> {
    return retryWhileUnavailable(this.gateway.config.timeouts.store, () => this.gateway.holds.find(this.key));
  }

  async answerFromQueue(item: StoredItem | undefined): Promise<Result | undefined> {
    const { gateway, context, contract, key } = this;
    if (item?.status === 'open' && isFinal(item.reason)) {
      return hold(gateway, context, key, { reason: item.reason, message: item.message, attempts: [] });
    }
    if (item?.status === 'resolved' && key.fits(item)) {
      const patience = gateway.config.timeouts.store;
      const stored = await retryWhileUnavailable(patience, () =>
        storedReply(gateway, context, contract, item, key.awaitsDiff),
      );
      if (stored) return stored;
    }
    const unpersisted = gateway.holds.unpersistedFailure(key);
    return unpersisted && hold(gateway, context, key, unpersisted);
  }

  decide(answer: UpstreamAnswer): Decision<Validated> {
    return validate(this.gateway, this.context, this.contract, answer);
  }

  crossCheck(first: Chosen<Validated>, failover: Failover): Promise<Chosen<Validated>> | undefined {
    const { gateway, context, contract } = this;
    if (!needsCrossCheck(gateway, context, first.reply)) return undefined;
    return crossCheck(gateway, context, contract, failover, first);
  }

  async deliver(reply: Validated, _failover: Failover, item: StoredItem | undefined): Promise<Result> {
    const { gateway } = this;
    if (item?.status === 'open') await closeAfterOutage(gateway, item, resolutionOf(reply, gateway.now()));
    return { kind: 'delivered', model: reply.upstream.model.name, ...reply };
  }

  fail(failover: Failover): Promise<Result> {
    const { gateway, context } = this;
    return hold(gateway, context, this.key, explainFailure(failover, context, gateway.now()));
  }
}
