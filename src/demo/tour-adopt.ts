import { setTimeout as sleep } from 'node:timers/promises';
import type { Report } from '../report/schema.ts';
import { competent, downgrading, offContract } from './behaviours.ts';
import { PLAYERS, TRIAL } from './tour-stage.ts';
import type { Scene } from './tour-visitor.ts';

const REQUESTS = 140;
const SLIP_EVERY = 20;
const POLL_MS = 100;
/** A shadow's verdict, and its violations and severities. */
const SENTENCES_SHOWN = 3;

/** A route that only observes, with two candidates in its shadow. */
export async function observeFirst({ stage, visitor, tell, say }: Scene): Promise<void> {
  tell({ kind: 'heading', text: '5. You can try all this without risk' });
  say(
    `The route ${TRIAL} only observes: the bot gets whatever sim-large sends, and now and then that is off the contract. Two cheaper models get a copy of each request, and their replies go nowhere.`,
  );
  let replies = 0;
  stage.direct(['sim-large'], (call) =>
    call.kind === 'live' && ++replies % SLIP_EVERY === 0 ? offContract(call) : competent(call),
  );
  stage.direct(['sim-small'], (call) => (call.kind === 'live' ? downgrading(call) : competent(call)));
  const delivered = (await visitor.traffic(REQUESTS, TRIAL)).filter((model) => model !== null);
  const load = async (): Promise<Report> => (await visitor.call<Report>(`/admin/routes/${TRIAL}/report`)).body;
  let report = await load();
  while (Object.values(report.shadow).some(({ asked, skipped }) => asked + skipped < delivered.length)) {
    await sleep(POLL_MS);
    report = await load();
  }
  stage.direct(PLAYERS, competent);
  say(`The bot got ${delivered.length} replies to its ${REQUESTS} requests. The route's report says:`);
  tell({ kind: 'quote', text: report.summary.join('\n') });
  for (const [model, { summary }] of Object.entries(report.shadow)) {
    say(`Is ${model} as good?`);
    tell({ kind: 'quote', text: summary.slice(0, SENTENCES_SHOWN).join('\n') });
  }
}
