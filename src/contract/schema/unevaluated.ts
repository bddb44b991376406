import { listOf, membersOf } from '../../json/access.ts';
import { isObject } from '../../json/object.ts';
import { applyToOther, isSchema, itemSchemas, namedKeys, onArrays, onObjects } from './applicators.ts';
import type { Builder, Evaluation, Keyword, Schema } from './node.ts';

const STEPS_TO_EXPAND = 20;

/** A schema and every subschema that describes the same value and that the value passes. */
function inEffect(root: Schema, data: object, run: Evaluation, builder: Builder): Schema[] {
  const found = new Set([root]);
  for (const schema of found) {
    run.meter.spend(STEPS_TO_EXPAND);
    const dependents = membersOf(schema.dependentSchemas);
    const branches = [schema.allOf, schema.anyOf, schema.oneOf].flatMap(listOf);
    for (const key of run.keysOf(dependents)) if (Object.hasOwn(data, key)) branches.push(dependents[key]);
    if (isSchema(schema.if)) {
      branches.push(schema.if, run.passes(builder.nodeOf(schema.if), data) ? schema.then : schema.else);
    }
    for (const node of [...builder.targetsOf(schema), ...branches.map(builder.nodeOf)]) {
      if (run.passes(node, data)) found.add(node.schema);
    }
  }
  return [...found];
}

const unevaluatedProperties: Keyword = (given, schema, builder) => {
  if (given !== false && !isObject(given)) return undefined;
  const node = given && builder.nodeOf(given);
  return onObjects((data, run, out) => {
    const schemas = inEffect(schema, data, run, builder);
    const coversAll = (each: Schema): boolean =>
      'additionalProperties' in each || (each !== schema && 'unevaluatedProperties' in each);
    if (schemas.some(coversAll)) return;
    const tests = schemas.map(namedKeys);
    for (const key of run.keysOf(data)) {
      run.meter.spend(tests.length);
      if (!tests.some((isNamed) => isNamed(key, run))) applyToOther(node, data, key, run, out);
    }
  });
};

const unevaluatedItems: Keyword = (given, schema, builder) => {
  const node = builder.nodeOf(given);
  return onArrays((data, run, out) => {
    const schemas = inEffect(schema, data, run, builder);
    if (schemas.some((each) => itemSchemas(each).rest in each || (each !== schema && 'unevaluatedItems' in each)))
      return;
    const start = schemas.reduce((most, each) => Math.max(most, itemSchemas(each).first.length), 0);
    const contained = schemas.filter((each) => isSchema(each.contains)).map((each) => builder.nodeOf(each.contains));
    for (let index = start; index < data.length && !run.hasEnough(out); index++) {
      if (contained.some((each) => run.passes(each, data[index]))) continue;
      if (given !== false) run.apply(node, data[index], out, index);
      else return void out.push({ keyword: 'unevaluatedItems', expected: index, data });
    }
  });
};

export const UNEVALUATED: Record<string, Keyword> = { unevaluatedProperties, unevaluatedItems };
