import { expect, test } from 'vitest';
import { idPrefix, newId } from '../../src/store/id.ts';

test('ids keep their order and length through a burst in one millisecond, whole or not', () => {
  const ids = Array.from({ length: 60_000 }, (_, index) => newId(1e12 + index / 1e5));
  expect(ids.every((id, index) => /^[0-9a-z]{24}$/.test(id) && id > (ids[index - 1] ?? idPrefix(1e12)))).toBe(true);
  expect(ids.at(-1)! < idPrefix(1e12 + 1)).toBe(true);
});
