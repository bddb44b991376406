import { Table } from '../store/table.ts';
import type { RunSummary, Trigger, TriggerKind } from './records.ts';

/**
 * One pass over a model's fixtures, which may take several runs if faults leave some unanswered.
 * The stored format calls it a `sitting`.
 */
export interface RunPass {
  /** The recording's id. It scopes the cassette, so that no other pass's replies are replayed. */
  tape: string;
  startedAt: number;
  haltsSeen: string[];
  /** How many runs it has already taken. */
  runs: number;
  /** The routes that still lack a verdict; undefined for all. */
  routes?: string[];
  /** Live traffic brought it forward, so passing it earns no weight. */
  triggered?: boolean;
  /** Its current run began before a strike was due to be confirmed, so a contract failure adds no second one. */
  tooSoon?: boolean;
}

export interface Probing {
  /** The probes' values are drawn from it. */
  seed: string;
  startedAt: number;
  tries: number;
  dueAt: number;
}

/** Live traffic's reason for an early run. Each client's is apart, so that one client cannot use up another's. */
export interface TriggerCause {
  kind: TriggerKind;
  client: string;
}

/** What the canary has done and will do for one model. Times are in milliseconds since 1970. */
export interface CanaryState {
  runs: number;
  last?: RunSummary;
  /** When the latest pass started. */
  sittingAt?: number;
  /** When the latest pass that left nothing unanswered started; until there is one, when the first did. */
  settledAt?: number;
  /** The run under way, or interrupted. Applying a run clears it, so a run is applied once. */
  current?: { id: string; trigger: Trigger; startedAt: number; sitting: RunPass; fixtures?: number };
  followUp?: { trigger: 'confirm'; at: number } | { trigger: 'ask_again'; at: number; sitting: RunPass };
  /** The strike that no run has yet confirmed or cleared. */
  strike?: { confirmAt: number; triggered: boolean };
  /** Why the last run could not pass the model with the settings that a route's clients send. It quotes no prompt or reply. */
  mismatch?: string;
  /** When a run last began because this canary state's times lay in the future. */
  rewoundAt?: number;
  probing?: Probing;
  raised: TriggerCause[];
  /** Triggered runs of the last day. */
  extraRuns: (TriggerCause & { at: number; run: string; clean: boolean })[];
  /** Hashes of the `model` and `system_fingerprint` values that it has shown. */
  fingerprints: string[];
}

export const NO_CANARY_STATE: CanaryState = { runs: 0, raised: [], extraRuns: [], fingerprints: [] };

/** By `Upstream.canaryKey`. */
export const canaryStates = new Table<CanaryState>('plans');
