import { ContractError } from './error.ts';
import { groundedRule } from './grounded.ts';
import { type CompiledContract, judgeSteps } from './judge.ts';
import { declaredSchema } from './schema/declared.ts';
import type { Schema } from './schema/node.ts';
import { locate, type SchemaLocation } from './schema-path.ts';
import { type About, contractOf } from './terms.ts';
import type { Binding, Contract, Declared } from './types.ts';
import { violation } from './violations.ts';

type Payload = Pick<CompiledContract, 'tool' | 'callNeeded'> & { schema: Schema | undefined };

/** The contract's own tool, or else the request's output schema, or else the tool that the request forces. */
function payloadOf({ tool: own, callNeeded }: CompiledContract, declared: Declared): Payload {
  if (own !== undefined) return { schema: declared.toolSchema(own), tool: own, callNeeded };
  const output = declared.output();
  const tool = output ? undefined : declared.forcedTool();
  return { schema: tool === undefined ? output : declared.toolSchema(tool), tool, callNeeded: 'always' };
}

/** A place as the request's schema describes it. Where that has no such place, the value has to be there all the same. */
function within(schema: Schema, place: SchemaLocation): SchemaLocation {
  try {
    return locate(schema, place.pointer, []);
  } catch (error) {
    if (error instanceof ContractError) return place;
    throw error;
  }
}

/** The contract that takes its schema from each request, and the rest from `terms`. */
export function fromRequest(about: About, terms: CompiledContract, grounded: SchemaLocation[]): Contract {
  const open = contractOf(about, {}, terms);
  const unchecked: Binding = { kind: 'unchecked', contract: { ...open, bind: () => unchecked, judge: judgeSteps } };

  const bind = (declared: Declared | undefined): Binding => {
    const { schema, tool, callNeeded } = declared ? payloadOf(terms, declared) : { ...terms, schema: undefined };
    const ambiguity = declared?.ambiguity(tool);
    if (ambiguity) return { kind: 'unusable', code: 'invalid_schema', message: ambiguity };
    if (!schema) return unchecked;
    const compiled = declaredSchema(schema);
    if (compiled.kind === 'unusable') return compiled;
    const rules = grounded.map((place) => groundedRule(within(schema, place)));
    const bound = { ...terms, tool, callNeeded, rules, validate: compiled.validate };
    return { kind: 'enforced', contract: contractOf(about, schema, bound) };
  };

  return {
    ...open,
    bind,
    judge(choices, context) {
      const binding = bind(context.declared);
      if (binding.kind !== 'unusable') return binding.contract.judge(choices, context);
      return { kind: 'violation', violations: [violation(binding.code, '', binding.message)] };
    },
  };
}
