import { clip } from '../json/clip.ts';
import type { Alert, Batch } from './alert.ts';
import type { Event, Miss } from './events.ts';

const LISTED = 10;
const LINE_CHARS = 250;

/** An alert for people to read. All of it is plain text, and no line is longer than 250 characters. */
export interface Words {
  title: string;
  evidence: string[];
  next: string[];
  link: string | undefined;
}

type AlertDraft = Omit<Words, 'link'> & { page?: string };

export function inWords(event: Alert['event'], publicUrl: string | undefined): Words {
  const { title, evidence, next, page } = draft(event);
  // With line breaks, a model's own words could pass for a line of ours.
  const line = (text: string): string => clip(text.replace(/[\p{Cc}\p{Zl}\p{Zp}]+/gu, ' '), LINE_CHARS);
  const link = publicUrl && page !== undefined ? `${publicUrl.replace(/\/$/, '')}/console#/${page}` : undefined;
  return { title: line(title), evidence: evidence.map(line), next: next.map(line), link };
}

const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;
const modelPage = (model: string): string => `models/${encodeURIComponent(model)}`;
/** People paste these commands into a shell. */
const quoted = (name: string): string => (/^[\w@:./+-]+$/.test(name) ? name : `'${name.replaceAll("'", `'\\''`)}'`);

function listed(lines: string[], total = lines.length): string[] {
  const shown = lines.slice(0, LISTED);
  return total > shown.length ? [...shown, `and ${total - shown.length} more`] : shown;
}

function missed({ route, fixture, floor, severity, codes }: Miss): string {
  const rating = severity !== undefined && floor !== undefined && `answered ${severity}, and the floor is ${floor}`;
  return `Fixture ${fixture} on ${route}: ${[rating, ...codes].filter(Boolean).join(', ') || 'failed'}`;
}

const ACCOUNT = {
  bad_key: ['rejects its API key', "Check the provider's apiKey in the configuration."],
  no_credit: ['has run out of credit', "Top up the provider's account."],
  bad_endpoint: [
    'does not serve the configured endpoint or model',
    "Check the provider's baseUrl and its models' ids.",
  ],
} as const;

const FELL = ": its live replies fell, and the other models' did not";

function halt({ model, cause, reason, by, misses }: Extract<Event, { type: 'halt' }>): AlertDraft {
  const why = {
    below_floor: ': it rated a known problem below its floor',
    strikes: ': it broke the contract in two runs in a row',
    manual: ` by ${by ?? 'an admin'}`,
    drift: FELL,
  };
  return {
    title: `${model} is halted${why[cause]}`,
    evidence: [reason, ...listed(misses.map(missed))],
    next: [
      `See the reply that halted it: canarygate state ${quoted(model)}`,
      `List what it delivered since its last clean run, to review again: canarygate recall ${quoted(model)}`,
      `It gets no traffic until, after a clean run, someone runs: canarygate promote ${quoted(model)} --reason "..."`,
    ],
    page: modelPage(model),
  };
}

function suspension({ model, route, reason }: Extract<Event, { type: 'suspension' }>): AlertDraft {
  return {
    title: `${model} is suspended from ${route}${FELL}`,
    evidence: [reason],
    next: [
      `See the evidence: canarygate state ${quoted(model)}`,
      `List what it delivered since before the fall, to review again: canarygate recall ${quoted(model)}`,
      `It gets no traffic there until, after a sound unheard sample, someone runs: canarygate promote ${quoted(model)} --reason "..."`,
    ],
    page: modelPage(model),
  };
}

function batch({ type, count, routes, items }: Batch): AlertDraft {
  const where = routes.map((usageStats) => `${usageStats.route} (${usageStats.count})`).join(', ');
  const lines = items.map(
    (item) =>
      `${item.id} on ${item.route}: ${item.type === 'hold' ? item.reason : `by ${item.by}`}${item.ref ? `, for ${item.ref}` : ''}`,
  );
  const [title, next] =
    type === 'hold'
      ? [`${counted(count, 'request')} held for review`, 'Resolve, retry or dismiss them: canarygate queue list']
      : [`${counted(count, 'held request')} resolved`, 'Run the bot again to get the answers.'];
  return { title, evidence: [`Routes: ${where}`, ...listed(lines, count)], next: [next], page: 'queue' };
}

function draft(event: Alert['event']): AlertDraft {
  switch (event.type) {
    case 'halt':
      return halt(event);
    case 'suspension':
      return suspension(event);
    case 'drift':
      return {
        title: `${event.model} has drifted on ${event.route}, and still takes its traffic`,
        evidence: [event.reason, 'It is not suspended, since no other model is serving the route beside it.'],
        next: [
          `Unless the requests have changed, review what it delivered: canarygate recall ${quoted(event.model)}`,
          `To hold its requests instead: canarygate halt ${quoted(event.model)} --reason "..."`,
        ],
        page: modelPage(event.model),
      };
    case 'hold':
    case 'resolved':
      return batch(event);
    case 'strike':
      return {
        title: `${event.model} broke the contract in a canary run`,
        evidence: [
          `It has ${counted(event.strikes, 'strike')} and weight ${event.weight}.`,
          ...listed(event.misses.map(missed)),
        ],
        next: ['It still takes traffic. A confirming run follows, and a second failure in a row halts it.'],
        page: modelPage(event.model),
      };
    case 'promotion':
      return {
        title: `${event.model} was promoted by ${event.by}`,
        evidence: [
          `Reason: ${event.reason}`,
          ...(event.forced ? ['It was forced, without the evidence to back it.'] : []),
        ],
        next: [],
        page: modelPage(event.model),
      };
    case 'no_eligible_model':
      return {
        title: `Route ${event.route} has no eligible model, so its requests go unanswered`,
        evidence: listed(Object.entries(event.reasons).map(([model, reason]) => `${model}: ${reason}`)),
        next: ['See where each model stands: canarygate state', 'Once one is back, retry the held requests.'],
        page: 'queue',
      };
    case 'route_recovered':
      return {
        title: `Route ${event.route} has an eligible model again`,
        evidence: [],
        next: ['Retry the requests that were held meanwhile: canarygate queue list'],
        page: 'queue',
      };
    case 'budget': {
      const { client, amount, per, spent, resetsAt } = event;
      return {
        title:
          spent >= amount
            ? `${client} has spent its budget, so its requests are refused`
            : `${client} has spent ${Math.floor((100 * spent) / amount)}% of its budget`,
        evidence: [`It may spend ${amount} per ${per}. The budget resets at ${new Date(resetsAt).toISOString()}.`],
        next: [
          'See what each client spends: canarygate clients',
          `To allow more, raise auth.clients.${client}.budget and reload.`,
        ],
        page: 'clients',
      };
    }
    case 'queue_full':
      return {
        title: 'The manual queue is full, so requests that should be held are refused',
        evidence: [`It has ${counted(event.open, 'open item')}.`],
        next: ['Resolve, retry or dismiss them: canarygate queue list'],
        page: 'queue',
      };
    case 'canary_overdue':
      return {
        title: `The canary is overdue for ${event.model}, so drift could go unseen`,
        evidence: [`A run was due at ${new Date(event.dueAt).toISOString()}.`],
        next: ['Start one and see what stops it: canarygate canary'],
        page: modelPage(event.model),
      };
    case 'provider_account': {
      const [problem, remedy] = ACCOUNT[event.problem];
      return { title: `Provider ${event.provider} ${problem}`, evidence: [], next: [remedy] };
    }
    case 'store_data_lost':
      return {
        title: 'The store lost data: it came back empty or rolled back',
        evidence: [
          `Halts restored: ${event.restoredHalts.join(', ') || 'none'}`,
          `Held requests known to be lost: ${event.lostHolds}`,
        ],
        next: ['Check that every model that should be halted is: canarygate state', 'Send the lost requests again.'],
        page: 'queue',
      };
    case 'test':
      return { title: 'Test alert from canarygate', evidence: ['Alerts reach this destination.'], next: [] };
  }
}
