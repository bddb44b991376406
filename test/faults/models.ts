import { setTimeout as sleep } from 'node:timers/promises';
import { competent, downgrading } from '../../src/demo/behaviours.ts';
import type { Answer, Call } from '../../src/demo/call.ts';
import { until } from '../support/redis.ts';
import { type History, now, type SentReply } from './history.ts';

export const MODELS = ['a', 'b', 'c'];

/** Each breaks the contract, and most would still parse. */
const BREACHES: ((json: string) => Answer)[] = [
  (json) => json.replace(/"high"|"low"/, '"warning"'),
  (json) => json.replace('{', '{"confidence":1,'),
  (json) => json.replace('{', '{"severity":"low",'),
  (json) => `Here is my review: ${json}`,
  (json) => ({ kind: 'text', text: json.slice(0, -2), finish: 'length' }),
  (json) => ({ kind: 'refusal', text: json }),
];

export const BLIP_FAULTS: Answer[] = [
  { kind: 'error', status: 503 },
  { kind: 'error', status: 429, headers: { 'retry-after': '1' } },
  { kind: 'reset' },
];

/** Calls that the provider is keeping unanswered. */
export interface Trap {
  calls: Call[];
  release(): void;
}

/** The provider's models. Their live replies are a mix of valid, invalid, cut and slow ones, and are all recorded. */
export class Models {
  /** Those that rate every fixture low. */
  readonly drifting = new Set<string>();
  /** Those that pass their fixtures, and rate every live request low. */
  readonly lazy = new Set<string>();
  private readonly traps = new Set<(call: Call) => Promise<void> | undefined>();
  private readonly history: History;
  private readonly random: () => number;

  constructor(history: History, random: () => number) {
    this.history = history;
    this.random = random;
  }

  readonly behaviour = async (call: Call): Promise<Answer> => {
    const askedAt = now();
    const trapped = [...this.traps].map((trap) => trap(call)).find(Boolean);
    if (trapped) await trapped;
    if (call.kind !== 'live') return (this.drifting.has(call.model) ? downgrading : competent)(call);
    const blip = this.history.blips.at(-1);
    if (blip && !trapped && now() < blip.to) return BLIP_FAULTS[blip.calls++ % BLIP_FAULTS.length]!;
    if (this.random() < 0.03) await sleep(this.random() * 400);

    const roll = trapped ? 1 : this.random();
    const kind: SentReply['kind'] = roll < 0.02 ? 'invalid' : roll < 0.03 ? 'cut' : 'valid';
    const { replies } = this.history;
    const severity = this.lazy.has(call.model) && !trapped ? 'low' : 'high';
    const content = JSON.stringify({ severity, path: 'src/users.js', reason: `See REPLY-${replies.length}.` });
    const request = Number(/PROMPT-(\d+)/.exec(call.prompt)?.[1]);
    replies.push({ request, model: call.model, kind, content, askedAt, sentAt: now() });
    if (kind === 'invalid') return BREACHES[Math.floor(this.random() * BREACHES.length)]!(content);
    if (kind === 'cut') return { kind: 'text', text: content, cut: true };
    return roll < 0.1 ? `\`\`\`json\n${content}\n\`\`\`` : content;
  };

  /** Fails every live call for `ms`. */
  async blip(ms: number): Promise<void> {
    this.history.blips.push({ from: now(), to: now() + ms, calls: 0 });
    await sleep(ms);
  }

  /** Keeps the next `count` calls that `wanted` picks unanswered, and settles once it has them. */
  async trap(count: number, wanted: (call: Call) => boolean): Promise<Trap> {
    const calls: Call[] = [];
    let release = () => {};
    const released = new Promise<void>((resolve) => {
      release = resolve;
    });
    const trap = (call: Call) => (calls.length < count && wanted(call) && calls.push(call) ? released : undefined);
    this.traps.add(trap);
    await until('the calls to be trapped arrive', () => calls.length === count, 90_000);
    this.traps.delete(trap);
    return { calls, release };
  }
}
