import type { Fault, FaultCode, Outcome } from './types.ts';

type Untimed<T> = T extends unknown ? Omit<T, 'latencyMs'> : never;

/** An outcome, before its latency is known. */
export type UntimedOutcome = Untimed<Outcome>;
export type FaultOutcome = Extract<UntimedOutcome, { kind: 'fault' }>;

const REQUEST_CAUSED = new Set<FaultCode>(['too_long', 'rejected']);
/** The connection was lost, which on a reused one is often a race with the server's idle timer. */
const RESETS = new Set(['ECONNRESET', 'EPIPE', 'UND_ERR_SOCKET', 'UND_ERR_RES_CONTENT_LENGTH_MISMATCH']);

export function fault(code: FaultCode, summary: string, more?: Partial<Fault>): FaultOutcome {
  return {
    kind: 'fault',
    fault: { code, summary, retryable: false, requestCaused: REQUEST_CAUSED.has(code), ...more },
  };
}

/** A reply that stopped short or came garbled, and may come whole the next time. */
export function broken(summary: string): FaultOutcome {
  return fault('bad_response', summary, { retryable: true });
}

export function tooLarge(replyBytes: number): FaultOutcome {
  return fault('reply_too_large', `the reply is over the limit of ${replyBytes} bytes`);
}

/** Only the error's code is quoted: its message may hold a URL with a key in it. */
export function networkFault(error: Error, answering: boolean): FaultOutcome {
  const cause = String((error as NodeJS.ErrnoException).code ?? error.name);
  if (answering) return broken(`the connection was lost in the middle of the reply (${cause})`);
  if (RESETS.has(cause)) return fault('network', `the connection was reset (${cause})`, { retryable: true });
  return fault('network', `the provider could not be reached (${cause})`);
}
