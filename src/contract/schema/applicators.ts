import { listOf, membersOf } from '../../json/access.ts';
import { isObject } from '../../json/object.ts';
import { required } from './assertions.ts';
import type { Builder, Check, Evaluation, Failures, Keyword, Schema, SchemaNode } from './node.ts';

// The keywords that apply subschemas to a value or to its parts.

export const isSchema = (value: unknown): boolean => typeof value === 'boolean' || isObject(value);

export const onObjects =
  (check: Check<Record<string, unknown>>): Check =>
  (data, run, out) => {
    if (isObject(data)) check(data, run, out);
  };

export const onArrays =
  (check: Check<unknown[]>): Check =>
  (data, run, out) => {
    if (Array.isArray(data)) check(data, run, out);
  };

export const allOf =
  (nodes: SchemaNode[]): Check =>
  (data, run, out) => {
    for (const node of nodes) {
      if (run.hasEnough(out)) break;
      run.apply(node, data, out);
    }
  };

/** `enough` is how many branches that pass settle it. */
const union =
  (keyword: 'anyOf' | 'oneOf', enough: number): Keyword =>
  (branches, _schema, builder) => {
    if (!Array.isArray(branches)) return undefined;
    const nodes = branches.map(builder.nodeOf);
    // TypeBox and zod write an enum as a union of constants.
    const isEnum = branches.every((branch) => isObject(branch) && 'const' in branch);
    const expected = isEnum ? branches.map((branch) => branch.const) : branches;
    return (data, run, out) => {
      const failed: Failures = [];
      let passed = 0;
      for (const node of nodes) {
        const failures = run.failuresOf(node, data);
        if (failures.length === 0 && ++passed === enough) break;
        // That a value is not null says nothing of what is wrong with it.
        if (failures.length > 0 && node.schema.type !== 'null') failed.push({ step: undefined, failures });
      }
      if (passed === 1) return;
      const byBranches = passed === 0 && !isEnum && failed.length > 0;
      out.push(
        byBranches ? { step: undefined, failures: failed } : { keyword: isEnum ? 'enum' : keyword, expected, data },
      );
    };
  };

const not: Keyword = (expected, _schema, builder) => {
  if (!isSchema(expected)) return undefined;
  const node = builder.nodeOf(expected);
  return (data, run, out) => {
    if (run.passes(node, data)) out.push({ keyword: 'not', expected, data });
  };
};

const conditional: Keyword = (condition, schema, builder) => {
  if (!isSchema(condition)) return undefined;
  const [test, yes, no] = [condition, schema.then, schema.else].map(builder.nodeOf) as [
    SchemaNode,
    SchemaNode,
    SchemaNode,
  ];
  return (data, run, out) => run.apply(run.passes(test, data) ? yes : no, data, out);
};

/** A list's schemas in any draft: one for each of its first items, and the keyword that has the one for the rest. */
export function itemSchemas({ prefixItems, items }: Schema): { first: unknown[]; rest: string } {
  return Array.isArray(items)
    ? { first: items, rest: 'additionalItems' }
    : { first: listOf(prefixItems), rest: 'items' };
}

const items: Keyword = (_given, schema, builder) => {
  const { first, rest } = itemSchemas(schema);
  const nodes = first.map(builder.nodeOf);
  const closed = schema[rest] === false;
  const others = isObject(schema[rest]) ? builder.nodeOf(schema[rest]) : undefined;
  return onArrays((data, run, out) => {
    if (closed && data.length > nodes.length) out.push({ keyword: rest, expected: nodes.length, data });
    const count = others ? data.length : Math.min(data.length, nodes.length);
    for (let index = 0; index < count && !run.hasEnough(out); index++) {
      run.apply(nodes[index] ?? (others as SchemaNode), data[index], out, index);
    }
  });
};

const contains: Keyword = (expected, { minContains, maxContains }, builder) => {
  if (!isSchema(expected)) return undefined;
  const node = builder.nodeOf(expected);
  const least = typeof minContains === 'number' ? minContains : 1;
  const most = typeof maxContains === 'number' ? maxContains : Infinity;
  const rule = `must have ${most < Infinity ? `from ${least} to ${most}` : `at least ${least}`} of the entries that the contract describes`;
  return onArrays((data, run, out) => {
    const count = data.filter((item) => run.passes(node, item)).length;
    if (count < least || count > most) out.push({ keyword: 'contains', expected, data, rule });
  });
};

const properties: Keyword = (given, _schema, builder) => {
  const nodes = new Map(Object.entries(membersOf(given)).map(([key, schema]) => [key, builder.nodeOf(schema)]));
  return onObjects((data, run, out) => {
    for (const key of run.keysOf(data)) {
      const node = nodes.get(key);
      if (node) run.apply(node, data[key], out, key);
    }
  });
};

const patternProperties: Keyword = (given, _schema, builder) => {
  const nodes = Object.entries(membersOf(given)).map(([source, schema]) => [source, builder.nodeOf(schema)] as const);
  for (const [source] of nodes) builder.addPattern(source);
  return onObjects((data, run, out) => {
    for (const key of run.keysOf(data)) {
      for (const [source, node] of nodes) if (run.meter.matches(source, key)) run.apply(node, data[key], out, key);
    }
  });
};

/** Tells the keys that a schema's `properties` or `patternProperties` name. */
export function namedKeys(schema: Schema): (key: string, run: Evaluation) => boolean {
  const named = membersOf(schema.properties);
  const patterns = Object.keys(membersOf(schema.patternProperties));
  return (key, run) => Object.hasOwn(named, key) || patterns.some((source) => run.meter.matches(source, key));
}

/** Applies a schema to a key that nothing else has described. */
export function applyToOther(
  node: SchemaNode | false,
  data: Schema,
  key: string,
  run: Evaluation,
  out: Failures,
): void {
  if (node) run.apply(node, data[key], out, key);
  else if (!run.hasEnough(out)) out.push({ keyword: 'extra', expected: false, data, key });
}

const additionalProperties: Keyword = (given, schema, builder) => {
  if (given !== false && !isObject(given)) return undefined;
  const node = given && builder.nodeOf(given);
  const isNamed = namedKeys(schema);
  return onObjects((data, run, out) => {
    for (const key of run.keysOf(data)) if (!isNamed(key, run)) applyToOther(node, data, key, run, out);
  });
};

const propertyNames: Keyword = (expected, _schema, builder) => {
  const node = builder.nodeOf(expected);
  return onObjects((data, run, out) => {
    for (const key of run.keysOf(data)) {
      if (!run.passes(node, key)) out.push({ keyword: 'propertyNames', expected, data, key });
    }
  });
};

/** By key, what an object that has the key must pass too: a schema, or a list of other keys. */
function dependent(given: unknown, _schema: Schema, builder: Builder): Check {
  const checks = Object.entries(membersOf(given)).map(
    ([key, needs]) => [key, required(needs) ?? allOf([builder.nodeOf(needs)])] as const,
  );
  return onObjects((data, run, out) => {
    run.meter.spend(checks.length);
    for (const [key, check] of checks) if (Object.hasOwn(data, key)) check(data, run, out);
  });
}

export const APPLICATORS: Record<string, Keyword> = {
  not,
  anyOf: union('anyOf', 1),
  oneOf: union('oneOf', 2),
  allOf: (parts, _schema, builder) => allOf(listOf(parts).map(builder.nodeOf)),
  if: conditional,
  prefixItems: (given, schema, builder) => (schema.items === undefined ? items(given, schema, builder) : undefined),
  items,
  contains,
  propertyNames,
  additionalProperties,
  dependencies: dependent,
  dependentRequired: dependent,
  dependentSchemas: dependent,
  properties,
  patternProperties,
};
