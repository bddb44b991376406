import { isObject } from '../../json/object.ts';
import { ContractError } from '../error.ts';
import { childOf, decodeFragment, parsePointer } from '../pointer.ts';
import { quote } from '../violations.ts';
import type { Schema } from './node.ts';

/** The whole schema, or a part of it with an `$id` of its own. */
interface Resource {
  uri: string;
  root: Schema;
  anchors: Map<string, Schema>;
}

const ROOT_URI = 'schema://root/';
const MAX_URI = 2048;

/** Their values are data, whatever keys they have. */
const DATA = new Set(['const', 'enum', 'default', 'examples']);
/** Their keys are names, whatever keywords they spell. */
const MAPS = new Set(['properties', 'patternProperties', '$defs', 'definitions', 'dependentSchemas', 'dependencies']);

function absolute(reference: string, base: string): string | undefined {
  if (reference === '') return base;
  const uri = reference.length <= MAX_URI && URL.canParse(reference, base) ? new URL(reference, base).href : undefined;
  return uri && uri.length <= MAX_URI ? uri : undefined;
}

function split(reference: string): [address: string, fragment: string] {
  const at = reference.indexOf('#');
  return at < 0 ? [reference, ''] : [reference.slice(0, at), reference.slice(at + 1)];
}

/** Finds what a reference leads to inside one schema. Nothing is ever fetched. */
export class References {
  private readonly resourceOf = new Map<Schema, Resource>();
  private readonly resources = new Map<string, Resource>();
  private readonly outermost: Resource;
  private readonly idKeyword: string;

  constructor(root: Schema) {
    this.idKeyword = typeof root.$schema === 'string' && /draft-0[34]/.test(root.$schema) ? 'id' : '$id';
    this.index(root, { uri: ROOT_URI, root, anchors: new Map() });
    this.outermost = this.resourceOf.get(root) as Resource;
  }

  /** Every object in the schema that may be a subschema. */
  get parts(): Schema[] {
    return [...this.resourceOf.keys()];
  }

  /** The schemas that this one's `$ref`, `$dynamicRef` and `$recursiveRef` lead to. Throws if one leads to none. */
  targetsOf(schema: Schema): unknown[] {
    const { $ref, $dynamicRef, $recursiveRef } = schema;
    const targets: unknown[] = [];
    if (typeof $ref === 'string') targets.push(this.resolve($ref, schema));
    if (typeof $dynamicRef === 'string') {
      const name = split($dynamicRef)[1];
      targets.push(
        this.extended(this.resolve($dynamicRef, schema), '$dynamicAnchor', name, this.outermost.anchors.get(name)),
      );
    }
    if (typeof $recursiveRef === 'string') {
      targets.push(this.extended(this.resolve($recursiveRef, schema), '$recursiveAnchor', true, this.outermost.root));
    }
    return targets;
  }

  /** A dynamic reference leads to the outermost schema's anchor where both have it. */
  private extended(target: unknown, keyword: string, mark: unknown, outer: Schema | undefined): unknown {
    return isObject(target) && target[keyword] === mark && outer?.[keyword] === mark ? outer : target;
  }

  private resolve(reference: string, from: Schema): unknown {
    const [address, written] = split(reference);
    const own = this.resourceOf.get(from) ?? this.outermost;
    const resource = address === '' ? own : this.resources.get(absolute(address, own.uri) ?? '');
    const fragment = decodeFragment(written);
    const steps = parsePointer(fragment);
    const target = steps ? steps.reduce<unknown>(childOf, resource?.root) : resource?.anchors.get(fragment);
    if (typeof target === 'boolean' || isObject(target)) return target;
    throw new ContractError(['schema'], `the reference ${quote(reference)} leads to nothing inside the schema`);
  }

  private index(value: unknown, outer: Resource): void {
    if (Array.isArray(value)) for (const item of value) this.index(item, outer);
    if (!isObject(value)) return;
    const id = value[this.idKeyword];
    const [address, fragment] = typeof id === 'string' ? split(id) : ['', ''];
    const uri = address === '' ? undefined : absolute(address, outer.uri);
    const resource = uri === undefined ? outer : { uri, root: value, anchors: new Map() };
    if (!this.resources.has(resource.uri)) this.resources.set(resource.uri, resource);
    this.resourceOf.set(value, resource);
    for (const name of [fragment, value.$anchor, value.$dynamicAnchor]) {
      if (name && typeof name === 'string') resource.anchors.set(name, value);
    }
    for (const key of Object.keys(value)) {
      const inner = value[key];
      if (!DATA.has(key)) this.index(MAPS.has(key) && isObject(inner) ? Object.values(inner) : inner, resource);
    }
  }
}
