import type { Redis } from 'ioredis';
import type { Change, Range } from '../store.ts';
import type { Keys } from './keys.ts';

// Redis does not roll a script back, so everything that can fail comes before the first write. When it is out of memory
// it refuses only a script's first write, and never a deletion: so rows are stored first and deleted last, and a change
// that only deletes still goes through. An urgent change starts by deleting a key that never exists, and so goes through too.
const COMMIT = `
local checks = tonumber(ARGV[1])
local function counter(text)
  if text and not string.match(text, '^%-?%d+$') then error('a row used as a counter holds no whole number') end
  return tonumber(text or 0)
end

for i = 1, checks do
  local kind, operand, found = ARGV[2 * i], ARGV[2 * i + 1], redis.call('GET', KEYS[i])
  if kind == 'absent' and found then return 0 end
  if kind == 'equals' and found ~= operand then return 0 end
  if kind == 'atMost' and counter(found) > tonumber(operand) then return 0 end
end

local rows, order, arg = {}, {}, 2 * checks + 2
for i = checks + 1, #KEYS, 2 do
  local key, kind, value = KEYS[i], ARGV[arg], ARGV[arg + 2]
  if kind == 'delete' then value = false end
  if kind == 'add' then
    local current
    if rows[key] then current = rows[key].value else current = redis.call('GET', key) end
    value = string.format('%.0f', counter(current) + tonumber(value))
  end
  if not rows[key] then order[#order + 1] = key end
  rows[key] = { ids = KEYS[i + 1], id = ARGV[arg + 1], value = value }
  arg = arg + 3
end

if ARGV[arg] == 'urgent' then redis.call('DEL', KEYS[#KEYS] .. '\\0') end
for _, key in ipairs(order) do
  local row = rows[key]
  if row.value then
    redis.call('SET', key, row.value)
    redis.call('ZADD', row.ids, 0, row.id)
  end
end
for _, key in ipairs(order) do
  local row = rows[key]
  if not row.value then
    redis.call('DEL', key)
    redis.call('ZREM', row.ids, row.id)
  end
end
return 1`;

// An id whose row Redis has evicted is passed over, since a short page would end a walk early.
const SCAN = `
local command, from, to, limit, stem = ARGV[1], ARGV[2], ARGV[3], tonumber(ARGV[4]), ARGV[5]
local page = {}
while #page < limit do
  local ids = redis.call(command, KEYS[1], from, to, 'LIMIT', 0, string.format('%.0f', limit - #page))
  if #ids == 0 then break end
  for _, id in ipairs(ids) do
    local value = redis.call('GET', stem .. id)
    if value then page[#page + 1] = { id, value } end
  end
  from = '(' .. ids[#ids]
end
return page`;

export const scripts = { commitChange: { lua: COMMIT }, scanTable: { lua: SCAN, numberOfKeys: 1 } };

export interface Connection extends Redis {
  commitChange(args: string[]): Promise<0 | 1>;
  scanTable(args: string[]): Promise<[id: string, value: string][]>;
}

export function commitArguments(keys: Keys, { checks, writes, urgent }: Change): string[] {
  const names: string[] = [];
  const operands = [String(checks.length)];
  for (const check of checks) {
    names.push(keys.row(check.table, check.id));
    if (check.kind === 'atMost') operands.push('atMost', String(check.amount));
    else operands.push(check.value === undefined ? 'absent' : 'equals', check.value ?? '');
  }
  for (const write of writes) {
    names.push(keys.row(write.table, write.id), keys.ids(write.table));
    const operand = write.kind === 'put' ? write.value : write.kind === 'add' ? String(write.amount) : '';
    operands.push(write.kind, write.id, operand);
  }
  if (urgent && writes.length > 0) operands.push('urgent');
  return [String(names.length), ...names, ...operands];
}

export function scanArguments(keys: Keys, table: string, { after, before, limit, reverse }: Range): string[] {
  const low = after === undefined ? '-' : `(${after}`;
  const high = before === undefined ? '+' : `(${before}`;
  const walk = reverse ? ['ZREVRANGEBYLEX', high, low] : ['ZRANGEBYLEX', low, high];
  return [keys.ids(table), ...walk, String(limit), keys.row(table, '')];
}
