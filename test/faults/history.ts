import type { Form } from './apis.ts';

/** The clients, the admin, the provider and the alert receiver share one process, and so this clock, in milliseconds. */
export const now = () => performance.now();

/** A live reply, as the provider sent it. Its serial number is its place in `History.replies`. */
export interface SentReply {
  request: number;
  /** The provider's id for the model, whatever a gateway calls it. */
  model: string;
  kind: 'valid' | 'invalid' | 'cut';
  /** Its JSON, without any fence. */
  content: string;
  askedAt: number;
  /** Taken just before the first byte was written. */
  sentAt: number;
}

/** What a client got for one request. */
export type Answer = { request: number; form: Form; askedAt: number; at: number } & (
  | { kind: 'delivered'; content: string }
  | { kind: 'held'; queueId: string; reason: string }
  | { kind: 'refused'; code: string }
  | { kind: 'disconnected' }
  | { kind: 'malformed'; text: string }
);

export interface Destruction {
  at: number;
  from: number;
  to: number;
  /** The standby was following, so only a hold that gave up waiting for it may be lost. */
  followed?: boolean;
}

export interface History {
  replies: SentReply[];
  answers: Answer[];
  /** When the admin had been told that a halt was stored, or a suspension from every route. */
  halts: { model: string; at: number; by: 'hand' | 'canary' | 'suspension' }[];
  /** When the admin began to ask for a promotion. */
  promotions: { model: string; at: number }[];
  /** Readings of /state. */
  sightings: { model: string; halted: boolean; askedAt: number; at: number }[];
  /** From the replicas' logs. */
  runs: { id: string; model: string; replica: number; startedAt: string; at: number }[];
  /** How many runs a model's standing has counted, and how many different ones are stored. */
  runCounts: { model: string; counted: number; stored: number }[];
  /** Readings of the whole queue. */
  audits: { askedAt: number; at: number; ids: Set<string> }[];
  /** Each time that Redis was made to destroy data: at `at`, what was written between `from` and `to`. */
  destructions: Destruction[];
  /** When the provider failed every live call, and how many calls it got meanwhile. */
  blips: { from: number; to: number; calls: number }[];
  alerts: { type: string; at: number }[];
  /** Text with a key, a prompt or a reply in it, seen where there should be none. */
  leaks: { where: string; text: string }[];
  /** Crashes, and logs of an unexpected error. */
  bugs: string[];
  /** The scenes that were played to their end. */
  scenes: string[];
}

export const emptyHistory = (): History => ({
  replies: [],
  answers: [],
  halts: [],
  promotions: [],
  sightings: [],
  runs: [],
  runCounts: [],
  audits: [],
  destructions: [],
  blips: [],
  alerts: [],
  leaks: [],
  bugs: [],
  scenes: [],
});

/** Every key, prompt and reply in a run holds one of these words. */
export function lookForLeak(history: History, where: string, text: string): void {
  if (/SECRET|PROMPT-|REPLY-/.test(text)) history.leaks.push({ where, text: text.slice(0, 300) });
}
