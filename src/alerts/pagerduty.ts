import { digest } from '../json/digest.ts';
import type { Alert } from './alert.ts';
import type { Channel } from './channel.ts';
import type { Words } from './messages.ts';

const KEY_CHARS = 255;
const HALT_SEVERITY = { below_floor: 'critical', strikes: 'error', manual: 'info', drift: 'critical' } as const;

/** With no severity, it resolves the incident. */
type Step = [key: string, severity?: 'critical' | 'error' | 'warning' | 'info'];

/** Only what needs a person opens an incident. The same key joins an open one, so a resend pages nobody twice. */
function steps({ id, event }: Alert): Step[] {
  switch (event.type) {
    case 'halt':
      return [[`halt:${event.incident}`, HALT_SEVERITY[event.cause]]];
    case 'suspension':
      return [[`halt:${event.incident}`, HALT_SEVERITY.drift]];
    case 'drift':
      return [[`drift:${event.route}:${event.model}`, 'warning']];
    case 'promotion':
      return event.incidents.map((incident) => [`halt:${incident}`]);
    case 'no_eligible_model':
      return [[`route:${event.route}`, 'critical']];
    case 'route_recovered':
      return [[`route:${event.route}`]];
    case 'queue_full':
      return [['queue-full', 'critical']];
    case 'store_data_lost':
      return [['store-data-lost', 'critical']];
    case 'provider_account':
      return [[`provider:${event.provider}:${event.problem}`, 'error']];
    case 'budget':
      return [
        [
          `budget:${event.client}:${event.resetsAt}:${event.spent >= event.amount}`,
          event.spent >= event.amount ? 'error' : 'warning',
        ],
      ];
    case 'canary_overdue':
      return [[`overdue:${event.model}`, 'warning']];
    case 'test':
      return [[`test:${id}`, 'info'], [`test:${id}`]];
    case 'strike':
    case 'hold':
    case 'resolved':
      return [];
  }
}

function action([name, severity]: Step, { at, event }: Alert, { title, evidence, next, link }: Words): object {
  const key = `canarygate:${name}`;
  const dedup_key = Buffer.byteLength(key) > KEY_CHARS ? digest(key) : key;
  if (!severity) return { event_action: 'resolve', dedup_key };
  return {
    event_action: 'trigger',
    dedup_key,
    payload: {
      summary: title,
      source: 'canarygate',
      severity,
      class: event.type,
      timestamp: new Date(at).toISOString(),
      custom_details: { evidence, next },
    },
    links: link ? [{ href: link, text: 'Open the console' }] : [],
  };
}

export function pagerDuty(url: string, routingKey: string): Channel {
  return {
    url,
    posts: (alert, words) =>
      steps(alert).map((step) => ({
        body: JSON.stringify({ routing_key: routingKey, ...action(step, alert, words) }),
      })),
    classify: (status) => (status === 400 ? 'refusal' : 'ambiguous'),
    // It takes about 120 events a minute for one key.
    gapMs: 500,
    throttledMs: 60_000,
  };
}
