import { createContext } from 'preact';
import { formatPointer, parsePointer } from '../../../contract/pointer.ts';
import type { SeveritySpec, Values } from '../../../contract/spec.ts';
import type { Violation } from '../../../contract/types.ts';
import { type Draft, memberOf } from './draft.ts';
import type { Shape } from './shape.ts';

/** What the form says beside its fields. */
interface Guide {
  /** By the pointer of the field. */
  errors: ReadonlyMap<string, Violation[]>;
  severity: SeveritySpec | undefined;
}

export const Guide = createContext<Guide>({ errors: new Map(), severity: undefined });

/** The steps to the deepest field that the form shows on the way to a place in the answer. */
function shownSteps(shape: Shape, draft: Draft, required: boolean, [step, ...rest]: string[]): string[] {
  if (step === undefined || draft === null) return [];
  if (shape.kind === 'list' && Array.isArray(draft)) {
    const index = step === '*' && draft.length === 1 ? 0 : Number(step);
    return index < draft.length ? [`${index}`, ...shownSteps(shape.item(), draft[index], true, rest)] : [];
  }
  if (shape.kind !== 'object' || (draft === undefined && (!required || shape.nullable))) return [];
  const member = shape.members.find(({ key }) => key === step);
  return member ? [step, ...shownSteps(member.shape(), memberOf(draft, step), member.required, rest)] : [];
}

/** Violations by the pointer of their field. Those of the whole answer are under "". */
export function byField(shape: Shape, draft: Draft, violations: Violation[]): Map<string, Violation[]> {
  return Map.groupBy(violations, ({ pointer = '' }) =>
    formatPointer(shownSteps(shape, draft, true, parsePointer(pointer) ?? [])),
  );
}

function valuesInWords(values: Values | 'any'): string {
  if (values === 'any') return 'any other';
  if (Array.isArray(values)) return values.join(' or ');
  const { min, above, max } = values;
  const bounds = Object.entries({ from: min, above, 'up to': max }).filter(([, bound]) => bound !== undefined);
  return bounds.flat().join(' ');
}

const covers = (pattern: string, pointer: string): boolean => {
  const [wanted, steps] = [pattern.split('/'), pointer.split('/')];
  return wanted.length === steps.length && wanted.every((step, at) => step === '*' || step === steps[at]);
};

/** What a field means for the answer's severity, if anything. */
export function severityHint(severity: SeveritySpec | undefined, pointer: string): string | undefined {
  if (!severity) return undefined;
  const { at, levels, where = {} } = severity;
  if (covers(at, pointer)) {
    const scale = Array.isArray(levels)
      ? levels
      : Object.entries(levels).flatMap(([name, values]) => {
          const words = valuesInWords(values);
          return words ? [words === name ? name : `${words} (${name})`] : [];
        });
    return `Most severe first: ${scale.toReversed().join(', ')}.`;
  }
  const filter = Object.entries(where).find(([pattern]) => covers(pattern, pointer));
  return filter && `The severity counts only when this is ${valuesInWords(filter[1])}.`;
}
