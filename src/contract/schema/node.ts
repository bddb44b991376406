export type Schema = Record<string, unknown>;

/** A keyword that a value fails. */
export interface Failure {
  keyword: string;
  /** The keyword's value in the schema. */
  expected: unknown;
  data: unknown;
  /** The key that is missing or not allowed. */
  key?: string;
  /** What the schema asks, where the keyword alone does not say. */
  rule?: string | undefined;
}

/** The failures of the value at `step`, or of the same value. They hold no path, so that one result serves every place. */
export interface Nested {
  step: string | number | undefined;
  failures: Failures;
}

export type Failures = (Failure | Nested)[];

/** Adds to `out` what the value fails. */
export type Check<Value = unknown> = (value: Value, run: Evaluation, out: Failures) => void;

/** A schema or subschema, ready to evaluate. */
export interface SchemaNode {
  readonly schema: Schema;
  readonly checks: Check[];
  /** More than one path may lead here with the same value, so its results are kept. */
  shared: boolean;
}

/** What a keyword needs of the whole schema while its check is made. */
export interface Builder {
  nodeOf(schema: unknown): SchemaNode;
  /** What the schema's `$ref` and its like refer to. */
  targetsOf(schema: Schema): SchemaNode[];
  /** Says that the schema uses this pattern. */
  addPattern(source: string): void;
  readonly fromPydantic: boolean;
}

/** Makes a keyword's check, or none if its value is of a type that no draft gives it. */
export type Keyword = (given: unknown, schema: Schema, builder: Builder) => Check | undefined;

/** Through which an evaluation does its work, so that it can be limited. */
export interface Meter {
  spend(steps: number): void;
  matches(pattern: string, text: string): boolean;
}

/** An evaluation was given up. The message ends the sentence "The reply could not be checked: …". */
export class TooComplex extends Error {}

/** Of subschemas inside one another. Only references that go round in a circle come near it. */
const MAX_DEPTH = 1000;
/** Keeping a result or a failure takes about as long as this many checks. */
const STEPS_TO_KEEP = 8;

/** One value's check against one schema. No subschema is evaluated twice on the same value, so no union is exponential. */
export class Evaluation {
  private results: Map<SchemaNode, Map<unknown, Failures>> | undefined;
  private depth = 0;

  constructor(
    readonly meter: Meter,
    /** Whether to go on after the first failure. */
    private readonly thorough: boolean,
  ) {}

  failuresOf(node: SchemaNode, value: unknown): Failures {
    this.meter.spend(1 + node.checks.length);
    const kept = node.shared ? this.resultsOf(node) : undefined;
    const known = kept?.get(value);
    if (known) return known;
    if (++this.depth > MAX_DEPTH) throw new TooComplex("the schema's references go round in a circle");
    const out: Failures = [];
    if (value !== null || node.schema.nullable !== true) {
      for (const check of node.checks) {
        check(value, this, out);
        if (this.hasEnough(out)) break;
      }
    }
    this.depth--;
    if (out.length > 0) this.meter.spend(STEPS_TO_KEEP);
    kept?.set(value, out);
    return out;
  }

  passes(node: SchemaNode, value: unknown): boolean {
    return this.failuresOf(node, value).length === 0;
  }

  /** Evaluates a value, or its part at `step`, into `out`. */
  apply(node: SchemaNode, value: unknown, out: Failures, step?: string | number): void {
    if (this.hasEnough(out)) return;
    const failures = this.failuresOf(node, value);
    if (failures.length > 0) out.push({ step, failures });
  }

  hasEnough(out: Failures): boolean {
    return out.length > 0 && !this.thorough;
  }

  keysOf(value: object): string[] {
    const keys = Object.keys(value);
    // V8 sorts the keys of a large object each time.
    this.meter.spend(keys.length > 128 ? 8 * keys.length : keys.length);
    return keys;
  }

  private resultsOf(node: SchemaNode): Map<unknown, Failures> {
    this.meter.spend(STEPS_TO_KEEP);
    this.results ??= new Map();
    const results = this.results.get(node) ?? new Map();
    this.results.set(node, results);
    return results;
  }
}
