-- A line admits `max` strands at a time, strictly in the order they joined. Unlike a place at a
-- gate, a place in a line is kept through waits, retries and lost workers. A strand can be in two:
-- its run's concurrency key is its `turn`, and a graph step's conversation is its `thread`.

local function append(name, ref)
  call('ZADD', name, 'NX', int(num(call('ZRANGE', name, -1, -1, 'WITHSCORES')[2]) + 1), ref)
end

local function pump(name)
  while true do
    local ref = call('ZRANGE', name .. ':waiting', 0, 0)[1]
    local strand = ref and Strand.of(ref)
    if not strand then return end
    local turn = strand.turn and strand.turn.key == name
    if call('ZCARD', name) >= (turn and strand.turn.max or 1) then return end
    call('ZREM', name .. ':waiting', ref)
    append(name, ref)
    if strand.line == name then (turn and Run.begin or Strand.due)(strand) end
  end
end

function Line.admits(strand, line)
  return call('ZSCORE', line.key, strand.ref) ~= false
end

function Line.join(strand, line)
  append(line.key .. ':waiting', strand.ref)
  pump(line.key)
end

function Line.wait(strand, line)
  Strand.wait(strand, 'limit:' .. line.title)
  change(strand, { line = line.key })
end

function Line.leave(strand, line)
  call('ZREM', line.key, strand.ref)
  call('ZREM', line.key .. ':waiting', strand.ref)
  pump(line.key)
end

-- Oldest first.
function Line.members(line)
  local refs = call('ZRANGE', line.key, 0, -1)
  for _, ref in ipairs(call('ZRANGE', line.key .. ':waiting', 0, -1)) do refs[#refs + 1] = ref end
  return refs
end
