import { expect, test, vi } from 'vitest';
import { competent } from '../../src/demo/behaviours.ts';
import { StoreUnavailable } from '../../src/store/store.ts';
import { eventually, startGateway } from '../support/gateway.ts';

test.each([
  ['its acknowledgement is lost', true],
  ['it never reaches Redis', false],
])('spend is counted once when a write fails because %s', async (_, arrives) => {
  const gateway = await startGateway({ a: competent }, { store: 'redis' });
  const { store } = gateway.service.app;
  const commit = store.commit.bind(store);
  let failed = false;
  vi.spyOn(store, 'commit').mockImplementation(async (change) => {
    if (failed || !change.writes.some((write) => write.table === 'traffic-totals' && /"delivered":1/.test(write.value)))
      return commit(change);
    if (arrives) await commit(change);
    failed = true;
    throw new StoreUnavailable('The connection was reset.');
  });
  const counts = async (replica) => {
    const { models, routes } = await replica.state();
    return [models.a.traffic.total.live.calls, models.a.traffic.lastDay.delivered, routes.review.lastDay.delivered];
  };

  await gateway.chat();
  await eventually(() => expect(failed).toBe(true));
  await gateway.chat();
  await eventually(async () => expect(await counts(gateway)).toEqual([2, 2, 2]));
  await gateway.close();
  expect(await counts(await gateway.replica())).toEqual([2, 2, 2]);
});
