import type { ModelState } from '../../admin/state-schema.ts';
import type { ProbeStatus } from '../../models/ladder.ts';
import type { RunSummary } from '../../models/records.ts';
import { type Span, styled } from './terminal.ts';

const UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['min', 60_000],
] as const;

export const count = (n: number, noun: string): string => `${n.toLocaleString('en')} ${noun}${n === 1 ? '' : 's'}`;

export function ago(time: string | number): string {
  const elapsed = Math.max(0, Date.now() - new Date(time).getTime());
  const [unit, ms] = UNITS.find(([, size]) => elapsed >= 2 * size) ?? ['s', 1000];
  return `${Math.floor(elapsed / ms)} ${unit} ago`;
}

/** To the second, as logs and providers' status pages have it. */
export const utc = (time: string): string => `${time.slice(0, 19).replace('T', ' ')} UTC`;

export const when = (time: string): string => `${ago(time)} (${utc(time)})`;

export const statusSpan = (status: ModelState['status']): Span =>
  styled(({ active: 'green', unproven: 'yellow', suspended: 'red', halted: 'red' } as const)[status], status);

export const probeSpan = (status: ProbeStatus): Span =>
  styled(({ PASS: 'green', UNKNOWN: 'yellow', FAIL: 'red' } as const)[status], status);

export function runFindings({
  verdict,
  passed,
  directionFailures,
  contractFailures,
  errors,
  fault,
  forgiven,
}: RunSummary): string {
  if (verdict === 'clean') return `clean, ${passed} passed${forgiven ? ` (${forgiven} on a recheck)` : ''}`;
  const findings = [
    passed > 0 && `${passed} passed`,
    directionFailures > 0 && `${directionFailures} below the floor`,
    contractFailures > 0 && `${contractFailures} broke the contract`,
    errors > 0 && `${errors} unanswered${fault ? `: ${fault}` : ''}`,
  ];
  return findings.filter(Boolean).join(', ') || 'no fixtures to ask';
}

/** Whether faults left the run with no verdict. */
export const metFaults = ({ verdict, errors }: RunSummary): boolean => verdict === 'inconclusive' && errors > 0;

export function runSpan(run: RunSummary): Span {
  if (run.verdict === 'inconclusive') return styled(metFaults(run) ? 'yellow' : 'dim', runFindings(run));
  return styled(run.verdict === 'clean' ? 'green' : 'red', runFindings(run));
}
