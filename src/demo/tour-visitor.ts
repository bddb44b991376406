import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { RunReport } from '../admin/run-report.ts';
import type { State } from '../admin/state-schema.ts';
import { chat } from '../protocol/chat/index.ts';
import type { ErrorBody } from '../protocol/openai-error.ts';
import { EVERYDAY } from './tour-diffs.ts';
import type { Player, Stage } from './tour-stage.ts';

const REVIEWS_AT_ONCE = 24;
const POLL_MS = 100;

/** A piece of the tour's story. Every figure in one was read from the gateway. */
export type Beat =
  { kind: 'heading' | 'text' | 'quote'; text: string } | { kind: 'table'; header: string[]; rows: string[][] };

export interface Scene {
  stage: Stage;
  visitor: Visitor;
  tell(beat: Beat): void;
  say(text: string): void;
}

interface Heard<Body> {
  status: number;
  /** Who answered, for a delivered review. */
  model: string | null;
  body: Body & Partial<ErrorBody>;
}

/** The tour's review bot and its admin. It knows the gateway only by HTTP. */
export class Visitor {
  constructor(private readonly stage: Stage) {}

  async call<Body>(path: string, body?: object): Promise<Heard<Body>> {
    const response = await fetch(this.stage.url + path, {
      method: body ? 'POST' : 'GET',
      headers: { 'content-type': 'application/json', authorization: `Bearer ${this.stage.adminToken}` },
      body: JSON.stringify(body),
    });
    const model = response.headers.get('x-canarygate-model');
    return { status: response.status, model, body: (await response.json()) as Heard<Body>['body'] };
  }

  review(content: string, route = 'review'): Promise<Heard<object>> {
    return this.call('/v1/chat/completions', { model: route, ...chat.build({ user: content }) });
  }

  /** Has everyday changes reviewed, and gives the model that answered each. */
  traffic(requests: number, route?: string): Promise<(string | null)[]> {
    const prompts = Array.from({ length: requests }, (_, index) => EVERYDAY[index % EVERYDAY.length] as string);
    return pLimit(REVIEWS_AT_ONCE).map(prompts, async (prompt) => (await this.review(prompt, route)).model);
  }

  async runCanary(model: Player): Promise<RunReport> {
    const { body } = await this.call<{ runs: [RunReport] }>('/admin/canary', { model });
    if (body.error) throw new Error(body.error.message);
    return body.runs[0];
  }

  /** Waits for every model's first run and its probes. */
  async firstRuns(): Promise<void> {
    for (;;) {
      const { models } = (await this.call<State>('/state')).body;
      if (Object.values(models).every(({ probeReport }) => probeReport)) return;
      await sleep(POLL_MS);
    }
  }
}
