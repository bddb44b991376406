import { isDeepStrictEqual } from 'node:util';
import type { Schema } from '../contract/schema/node.ts';
import type { ApiName, Declared, History, JudgeContext } from '../contract/types.ts';
import { quote } from '../contract/violations.ts';
import { chatDeclarations } from './chat/declared.ts';
import type { Declarations, OfferedTool } from './declarations.ts';
import { messagesDeclarations } from './messages/declared.ts';
import { responsesDeclarations } from './responses/declared.ts';
import type { ModelRequest } from './types.ts';

const DECLARATIONS: Record<ApiName, Declarations> = {
  chat: chatDeclarations,
  responses: responsesDeclarations,
  messages: messagesDeclarations,
};

const SHARED = Symbol('shared');
type Schemas = Map<unknown, Schema | undefined | typeof SHARED>;

/** A call names its tool and nothing more, so a name that two different tools share has no schema. */
function byName(tools: OfferedTool[]): Schemas {
  const schemas: Schemas = new Map();
  for (const { name, schema } of tools)
    schemas.set(name, !schemas.has(name) || isDeepStrictEqual(schemas.get(name), schema) ? schema : SHARED);
  return schemas;
}

class RequestDeclarations implements Declared {
  private readonly api: Declarations;
  private offered: OfferedTool[] | undefined;
  /** By where the request lists its tools, the cheapest to decode first. */
  private readonly schemas: Schemas[] = [];
  private past: History | undefined;

  constructor(private readonly request: ModelRequest) {
    this.api = DECLARATIONS[request.protocol.name];
  }

  output(): Schema | undefined {
    return this.api.output(this.request);
  }

  forcedTool(): string | undefined {
    const forced = this.api.forced(this.request);
    const names = forced === 'any' ? this.tools().map(({ name }) => name) : forced;
    return names.length === 1 && typeof names[0] === 'string' ? names[0] : undefined;
  }

  toolSchema(name: string): Schema | undefined {
    const schema = this.lookUp(name);
    return schema === SHARED ? undefined : schema;
  }

  ambiguity(tool: string | undefined): string | undefined {
    const keys = this.request.members.map(({ key }) => key);
    const repeated = this.api.fields.find((field) => keys.indexOf(field) !== keys.lastIndexOf(field));
    if (repeated)
      return `\`${repeated}\` is given more than once, in some letter case, so the reply's schema is unclear.`;
    if (tool === undefined || this.lookUp(tool) !== SHARED) return undefined;
    return `The request has two different tools named ${quote(tool)}, so the reply's schema is unclear.`;
  }

  hasTools(): boolean {
    return this.findList(({ size }) => size > 0) !== undefined || this.api.hidesTools?.(this.request) === true;
  }

  history(): History {
    this.past ??= this.api.history(this.request);
    return this.past;
  }

  private lookUp(name: string): ReturnType<Schemas['get']> {
    return this.findList((schemas) => schemas.has(name))?.get(name);
  }

  private findList(fits: (schemas: Schemas) => boolean): Schemas | undefined {
    for (const [index, list] of [() => this.tools(), ...(this.api.addedTools ?? [])].entries()) {
      const schemas = this.schemas[index] ?? byName(list(this.request));
      this.schemas[index] = schemas;
      if (fits(schemas)) return schemas;
    }
    return undefined;
  }

  private tools(): OfferedTool[] {
    this.offered ??= this.api.tools(this.request);
    return this.offered;
  }
}

/** What a request says that its reply must be. Nothing is decoded until it is asked for. */
export const declaredBy = (request: ModelRequest): Declared => new RequestDeclarations(request);

/** Whether the model is free to call any tool but `payload`. */
export function offersOtherTools(request: ModelRequest, payload: string | undefined): boolean {
  if (payload !== undefined && declaredBy(request).forcedTool() === payload) return false;
  const { tools, addedTools = [], hidesTools } = DECLARATIONS[request.protocol.name];
  const isOther = ({ name }: OfferedTool): boolean => payload === undefined || name !== payload;
  return [tools, ...addedTools].some((list) => list(request).some(isOther)) || hidesTools?.(request) === true;
}

/** What a contract may know of a request. */
export function judgeContext(request: ModelRequest): JudgeContext & { declared: Declared } {
  return { requestText: () => request.text(), offersTools: () => request.offersTools(), declared: declaredBy(request) };
}
