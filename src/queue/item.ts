import { type Static, Type } from '@sinclair/typebox';
import { API_NAMES, type Choice } from '../contract/types.ts';
import { OneOf, Time } from '../json/shapes.ts';
import { ViolationRecord } from '../models/records.ts';

export const HoldReason = OneOf([
  'violation',
  'refusal',
  'rejected',
  'no_eligible_model',
  'unreachable',
  'client_gone',
]);
export type HoldReason = Static<typeof HoldReason>;

/** A model has answered, and asking again would be a retry until it parses. */
export function isFinal(reason: HoldReason): boolean {
  return reason === 'violation' || reason === 'refusal';
}

export const ItemStatus = OneOf(['open', 'resolved', 'dismissed']);
export type ItemStatus = Static<typeof ItemStatus>;

export const Attempt = Type.Object({
  model: Type.String(),
  at: Time,
  outcome: OneOf(['violation', 'refusal', 'fault', 'halted', 'undelivered']),
  latencyMs: Type.Number(),
  providerRequestId: Type.Optional(Type.String({ description: "The provider's own id for the call" })),
  reply: Type.Optional(Type.String({ description: 'As the model wrote it' })),
  violations: Type.Array(ViolationRecord),
  fault: Type.Optional(
    Type.Object({ code: Type.String(), summary: Type.String(), detail: Type.Optional(Type.String()) }),
  ),
});
export type Attempt = Static<typeof Attempt>;

export interface Failure {
  reason: HoldReason;
  message: string;
  attempts: Attempt[];
}

export const Item = Type.Object({
  id: Type.String(),
  status: ItemStatus,
  route: Type.String(),
  client: Type.String(),
  requestId: Type.String(),
  api: Type.Optional(
    Type.Union([OneOf(API_NAMES)], { description: 'The API that the request is in: chat unless given' }),
  ),
  ref: Type.Optional(Type.String({ description: "The client's name for the work" })),
  laterRefs: Type.Optional(
    Type.Array(Type.String(), { description: 'Other refs that the same request was held under' }),
  ),
  subject: Type.String({ description: 'The file that the request names, or else its last line' }),
  reason: HoldReason,
  message: Type.String(),
  model: Type.Optional(Type.String({ description: 'The last model that was asked' })),
  count: Type.Integer({ description: 'How many times the same request has been held' }),
  createdAt: Time,
  closedAt: Type.Optional(Time),
  closedBy: Type.Optional(
    Type.String({ description: 'An admin, or `gateway` when the same request later went through' }),
  ),
  note: Type.Optional(Type.String()),
  fixture: Type.Optional(Type.String({ description: 'The fixture that was made from it' })),
  trimmed: Type.Optional(Type.Boolean({ description: 'Its request and attempts were removed to make room' })),
});
export type Item = Static<typeof Item>;

/** The count is kept apart, so that repeats of one request do not contend for the item. */
export interface StoredItem extends Omit<Item, 'count'> {
  sameKey: string;
  /** Under which a later run of the bot finds it. */
  otherKeys?: string[];
  /** The size of its request and attempts. */
  bytes: number;
  /** How many attempts are stored, once any have been added to those that it began with. */
  attemptCount?: number;
  /** Whether the gateway closed it. `closedBy` cannot tell, since an admin may be named `gateway`. */
  wentThrough?: boolean;
}

export interface Resolution {
  /** The first choice's value. */
  answer: unknown;
  choices: Choice[];
  /** The model that wrote it; undefined for a person's answer. */
  source?: { model: string; endpoint: string; at: string };
}
