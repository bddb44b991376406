/** Whether a parsed value nests more than `levels` deep. `JSON.parse` takes any depth, but writing it out again may overflow the stack. */
export function deeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (levels === 0) return true;
  for (const inner of Array.isArray(value) ? value : Object.values(value))
    if (deeperThan(inner, levels - 1)) return true;
  return false;
}
