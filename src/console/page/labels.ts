import type { ListedItem } from '../../admin/item-view.ts';
import type { ModelState, State } from '../../admin/state-schema.ts';
import type { RunSummary, Trigger } from '../../models/records.ts';
import type { HoldReason, ItemStatus } from '../../queue/item.ts';

export type Tone = 'good' | 'warn' | 'bad' | 'plain';
export type Label = readonly [words: string, tone: Tone];

export const HEALTH: Record<State['status'], Label> = {
  ok: ['Healthy', 'good'],
  degraded: ['Degraded', 'warn'],
  down: ['Down', 'bad'],
};

export const STANDINGS: Record<ModelState['status'], Label> = {
  active: ['Active', 'good'],
  unproven: ['Unproven', 'warn'],
  suspended: ['Suspended', 'bad'],
  halted: ['Halted', 'bad'],
};

export const VERDICTS: Record<RunSummary['verdict'], Label> = {
  clean: ['Clean', 'good'],
  below_floor: ['Below floor', 'bad'],
  contract_failure: ['Broke contract', 'warn'],
  inconclusive: ['Inconclusive', 'plain'],
};

export const TRIGGERS: Record<Trigger, string> = {
  first: 'first run',
  schedule: 'scheduled',
  manual: 'by hand',
  confirm: 'after a strike',
  ask_again: 'after faults',
  recheck: 'to end a recheck',
  violation: 'live violation',
  fingerprint: 'new fingerprint',
  drift: 'live drift',
};

export const HOLD_REASONS: Record<HoldReason, Label> = {
  violation: ['Broke the contract', 'bad'],
  refusal: ['Model refused', 'bad'],
  rejected: ['Rejected by every model', 'warn'],
  no_eligible_model: ['No eligible model', 'warn'],
  unreachable: ['Models unreachable', 'warn'],
  client_gone: ['Client hung up', 'plain'],
};

export const ITEM_STATUSES: Record<ItemStatus, Label> = {
  open: ['Open', 'warn'],
  resolved: ['Resolved', 'good'],
  dismissed: ['Dismissed', 'plain'],
};

export const statusOf = ({ status, withdrawn }: ListedItem): Label =>
  withdrawn ? ['Answer withdrawn', 'bad'] : ITEM_STATUSES[status];
