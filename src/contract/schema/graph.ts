import { isObject } from '../../json/object.ts';
import { APPLICATORS, allOf } from './applicators.ts';
import { ASSERTIONS } from './assertions.ts';
import { isFromPydantic } from './formats.ts';
import type { Builder, Keyword, Schema, SchemaNode } from './node.ts';
import { PYDANTIC_BOUNDS, withUnionLengths } from './pydantic-bounds.ts';
import { References } from './references.ts';
import { UNEVALUATED } from './unevaluated.ts';

// Ajv turns a schema into source code. That takes milliseconds, is not meant for a stranger's schema, and cannot be
// limited once it runs. So replies are checked by walking this graph, and Ajv only looks for mistakes in the configuration.

/** The keywords of every draft, in the order in which they are checked. Any other is ignored. */
const KEYWORDS: [string, Keyword][] = Object.entries({
  ...ASSERTIONS,
  ...PYDANTIC_BOUNDS,
  ...APPLICATORS,
  ...UNEVALUATED,
});
const ORDER = new Map(KEYWORDS.map(([name], index) => [name, index]));

const ANYTHING: SchemaNode = { schema: {}, checks: [], shared: false };
const NOTHING: SchemaNode = {
  schema: {},
  checks: [(data, _run, out) => void out.push({ keyword: 'false schema', expected: false, data })],
  shared: false,
};

/** A schema, ready to evaluate. Making it takes time in proportion to the schema's size. */
export class SchemaGraph implements Builder {
  readonly root: SchemaNode;
  readonly fromPydantic: boolean;
  readonly patterns = new Set<string>();
  private readonly nodes = new Map<Schema, SchemaNode>();
  private readonly targets = new Map<Schema, SchemaNode[]>();

  /** Throws a `ContractError` for a reference that leads nowhere. */
  constructor(schema: Schema) {
    const references = new References(schema);
    const { parts } = references;
    this.fromPydantic = isFromPydantic(schema.$schema, parts);
    // These keywords evaluate the subschemas beside them a second time.
    const allShared = parts.some((part) => 'unevaluatedProperties' in part || 'unevaluatedItems' in part);
    this.root = this.nodeOf(schema);
    // The map grows as it is read, so a long chain of references takes no stack.
    for (const node of this.nodes.values()) {
      node.shared ||= allShared;
      this.addChecks(node, references.targetsOf(node.schema).map(this.nodeOf));
    }
  }

  readonly nodeOf = (schema: unknown): SchemaNode => {
    if (!isObject(schema)) return schema === false ? NOTHING : ANYTHING;
    const node = this.nodes.get(schema) ?? { schema, checks: [], shared: false };
    this.nodes.set(schema, node);
    return node;
  };

  targetsOf(schema: Schema): SchemaNode[] {
    return this.targets.get(schema) ?? [];
  }

  addPattern(source: string): void {
    this.patterns.add(source);
  }

  private addChecks({ schema, checks }: SchemaNode, targets: SchemaNode[]): void {
    if (targets.length > 0) {
      this.targets.set(schema, targets);
      for (const target of targets) target.shared ||= target !== ANYTHING && target !== NOTHING;
      checks.push(allOf(targets));
    }
    const given = this.fromPydantic ? withUnionLengths(schema) : schema;
    const used = Object.keys(given).flatMap((name) => ORDER.get(name) ?? []);
    for (const index of used.sort((a, b) => a - b)) {
      const [name, keyword] = KEYWORDS[index] as [string, Keyword];
      const check = keyword(given[name], schema, this);
      if (check) checks.push(check);
    }
  }
}
