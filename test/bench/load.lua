-- Sends for a time or a count, then waits for every answer, so that no request is cut off and the counts are exact.
-- Latency is timed here, because wrk's own figures include samples that it makes up for stalls.
local ffi = require('ffi')
ffi.cdef('typedef struct { long s; long ns; } moment; int clock_gettime(int, moment *);')
local moment, MONOTONIC = ffi.new('moment'), 1
local function micros()
  ffi.C.clock_gettime(MONOTONIC, moment)
  return tonumber(moment.s) * 1e6 + tonumber(moment.ns) / 1e3
end

local templates, latencies = {}, {}
local sent, answered = 0, 0
local duration, most, expected, serial, timed, rehearsed, startedAt, sentAt

function init(args)
  duration, most, expected = tonumber(args[1]) * 1e6, tonumber(args[2]), tonumber(args[3])
  serial, timed = tonumber(args[4]), args[5] == '1'
  for index = 6, #args do
    local text = wrk.format('POST', nil, nil, assert(io.open(args[index], 'rb')):read('*a'))
    local at = text:find('############', 1, true)
    table.insert(templates, { text = text, number = at and ffi.cast('char *', text) + at - 1 })
  end
  if #templates == 0 then templates[1] = { text = wrk.format('GET') } end
end

local function over() return sent >= most or micros() - startedAt >= duration end

function request()
  local template = templates[sent % #templates + 1]
  -- wrk asks once before it connects, only to parse the result.
  if not rehearsed then
    rehearsed = true
    return template.text
  end
  startedAt = startedAt or micros()
  if over() and answered < sent then return '' end
  -- In place, since making a new 1 MB string would cost more than sending it. wrk copies what it is given.
  if template.number then ffi.copy(template.number, string.format('%012.0f', serial + sent), 12) end
  sent, sentAt = sent + 1, micros()
  return template.text
end

function response(status, _, body)
  local now = micros()
  if status ~= expected then
    print(string.format('A response had status %d, not %d: %s', status, expected, body:sub(1, 500)))
    os.exit(1)
  end
  answered = answered + 1
  if timed then latencies[answered] = string.format('%.1f', now - sentAt) end
  if answered == sent and over() then
    local seconds = (now - startedAt) / 1e6
    print(string.format('{"requests":%d,"seconds":%f,"latencies":[%s]}', answered, seconds, table.concat(latencies, ',')))
    os.exit(0)
  end
end

function done(summary)
  local errors = summary.errors
  print(string.format('Requests went unanswered. Socket errors: %d', errors.connect + errors.read + errors.write))
  os.exit(1)
end
