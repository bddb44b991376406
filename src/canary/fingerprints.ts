import { digest } from '../json/digest.ts';
import type { Completion } from '../protocol/types.ts';

/** An aggregator may show dozens for one model. Past this, the oldest are forgotten. */
const KEPT = 128;

/** What a reply says of the build that wrote it. */
export function fingerprintsOf({ model, fingerprint }: Completion): string[] {
  return fingerprint ? [`model ${model}`, `build ${fingerprint}`] : [`model ${model}`];
}

/** A provider's text is of any length, so only a hash of it is stored. */
export function withFingerprints(known: string[], seen: Iterable<string>): string[] {
  const fresh = [...seen].map((each) => digest(each).slice(0, 16)).filter((each) => !known.includes(each));
  return fresh.length > 0 ? [...new Set([...known, ...fresh])].slice(-KEPT) : known;
}
