import { compilePattern, type Pattern } from '../pattern.ts';
import { quote } from '../violations.ts';
import { type Meter, TooComplex } from './node.ts';
import { cpuMs, runWithin, TIMED_OUT } from './time-limit.ts';

/** A step is about one keyword on one value. */
const MAX_STEPS = 1_000_000;
/** Characters times the size of a linear pattern: a few milliseconds at worst. */
const UNTIMED_MATCHING = 100_000;
const TIMED_MS = 50;
/** On a busy machine, the time can run out while this process waits for a core. The work then gets one longer try. */
const MAX_STRETCH = 6;
/** No timer stops V8 while it compiles a pattern. */
const MAX_BACKTRACKING_LENGTH = 1024;

/** Clients' patterns. A plain map, since a timer could stop an LRU cache halfway through a change. */
const patterns = new Map<string, Pattern>();
const KEPT = { patterns: 256, size: 100_000 };

function trimPatterns(): void {
  let size = 0;
  for (const pattern of patterns.values()) size += pattern.size ?? MAX_BACKTRACKING_LENGTH;
  if (patterns.size > KEPT.patterns || size > KEPT.size) patterns.clear();
}

/** A pattern that no engine can be trusted to run. */
export class UnusablePattern extends TooComplex {}

function compile(source: string): Pattern {
  let pattern: Pattern;
  try {
    pattern = compilePattern(source);
  } catch {
    throw new UnusablePattern(`the pattern ${quote(source)} is not a regular expression`);
  }
  if (pattern.size === undefined && source.length > MAX_BACKTRACKING_LENGTH) {
    throw new UnusablePattern(
      `the pattern ${quote(source)} needs backtracking, and has more than ${MAX_BACKTRACKING_LENGTH} characters`,
    );
  }
  patterns.set(source, pattern);
  return pattern;
}

const NEEDS_TIMER = Symbol('needs a timer');

/**
 * What checking one reply against a client's schemas may cost. Steps are counted. A pattern's cannot be, so work that
 * meets a new, backtracking or long-running pattern starts again under a timer.
 */
export class Budget implements Meter {
  private steps = MAX_STEPS;
  private untimedMatching = UNTIMED_MATCHING;
  private timedMs = TIMED_MS;
  private timed = false;
  /** The pattern that is being matched. */
  private running: string | undefined;

  spend(steps: number): void {
    this.steps -= steps;
    if (this.steps < 0) throw new TooComplex(`it takes more than ${MAX_STEPS} steps against the request's schema`);
  }

  matches(source: string, text: string): boolean {
    this.spend(1);
    const known = patterns.get(source);
    if (!this.timed) {
      this.untimedMatching -= (text.length + 1) * (known?.size ?? Infinity);
      if (this.untimedMatching < 0) throw NEEDS_TIMER;
    }
    const pattern = known ?? compile(source);
    this.running = source;
    const matched = pattern.test(text);
    this.running = undefined;
    return matched;
  }

  /** `work` may be stopped and run again, so it must change nothing. */
  run<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      if (error !== NEEDS_TIMER) throw error;
    }
    const allowed = this.timedMs;
    let result = allowed >= 1 ? this.runTimed(allowed, work) : TIMED_OUT;
    const stretch = allowed / (allowed - this.timedMs);
    if (result === TIMED_OUT && allowed >= 1 && stretch > 1.5) {
      this.timedMs = allowed;
      result = this.runTimed(allowed * Math.min(stretch, MAX_STRETCH), work);
    }
    if (result !== TIMED_OUT) return result;
    throw new TooComplex(`the patterns of the request's schema take more than ${TIMED_MS} ms`);
  }

  private runTimed<T>(ms: number, work: () => T): T | typeof TIMED_OUT {
    trimPatterns();
    const start = cpuMs();
    this.timed = true;
    try {
      return runWithin(ms, work);
    } catch (error) {
      // V8's engine runs out of stack on some long texts.
      throw error instanceof RangeError
        ? new TooComplex("a pattern of the request's schema takes too much memory")
        : error;
    } finally {
      this.timed = false;
      this.timedMs -= cpuMs() - start;
      // A pattern that was stopped may have left its own tables half written.
      if (this.running !== undefined) patterns.delete(this.running);
      this.running = undefined;
    }
  }
}
