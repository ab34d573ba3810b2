-- The runs that history lacks as they are now, and their index.
--
-- Most runs end within moments, and should not pay for an index. So a search passes over the newest
-- few thousand, and only those that are older are *filed*: listed under each of their terms, such
-- as a label. `live:filed` is the time of submission up to which all are.

local MOST_UNFILED, FILED_AT_ONCE = 4000, 100
local TERM_FIELDS = { 'tenant', 'workflow', 'parent', 'fork_of', 'status' }
-- A run with more strands than this is taken to be awake.
local MOST_SLEEPERS = 8

local function term_index(field, value)
  return key('live', field, redis.sha1hex(value):sub(1, 20))
end

local function label_indexes(text, found)
  for name, value in pairs(cjson.decode(text)) do
    found[#found + 1] = term_index('label', name .. '=' .. value)
  end
end

function Live.filed_until()
  return num(call('GET', key('live', 'filed')))
end

local function is_asleep(run)
  local sample = Run.sample(run, MOST_SLEEPERS + 1)
  for _, strand in ipairs(sample) do
    if strand.state ~= 'waiting' then return false end
  end
  return #sample > 0 and #sample <= MOST_SLEEPERS
end

-- By index, what stands for the run in it.
local function entries(run)
  local values = call('HMGET', run.key, 'name', 'labels', unpack(TERM_FIELDS))
  local indexes, found = {}, {}
  for i, field in ipairs(TERM_FIELDS) do
    indexes[#indexes + 1] = values[i + 2] and term_index(field, values[i + 2]) or nil
  end
  if values[2] then label_indexes(values[2], indexes) end
  for _, index in ipairs(indexes) do found[index] = run.id end
  found[key('live', 'keys')] = values[1] and run.id .. ' ' .. values[1] or nil
  return found
end

local function file(run)
  set(run, { filed = Run.field(run, 'created') })
  for index, entry in pairs(entries(run)) do call('ZADD', index, run.filed, entry) end
  if not is_asleep(run) then call('ZADD', key('live', 'awake'), run.filed, run.id) end
end

local function file_oldest(after)
  local live = key('live')
  local last = call('ZRANGEBYSCORE', live, after, '+inf', 'WITHSCORES', 'LIMIT', FILED_AT_ONCE, 1)[2]
  for _, id in ipairs(call('ZRANGEBYSCORE', live, after, last)) do
    if Run.get(id) then file(Run.get(id)) end
  end
  call('SET', key('live', 'filed'), last)
end

function Live.add(run, created)
  call('ZADD', key('live'), int(created), run.id)
  local filed = Live.filed_until()
  if num(created) <= filed then return file(run) end
  local after = '(' .. int(filed)
  if call('ZCOUNT', key('live'), after, '+inf') > MOST_UNFILED then file_oldest(after) end
end

function Live.remove(run)
  call('ZREM', key('live'), run.id)
  if not run.filed then return end
  for index, entry in pairs(entries(run)) do call('ZREM', index, entry) end
  call('ZREM', key('live', 'awake'), run.id)
  call('HDEL', run.key, 'filed')
  run.filed = nil
end

-- Before the run is given this status.
function Live.change_status(run, status)
  if not run.filed then return end
  call('ZREM', term_index('status', Run.field(run, 'status')), run.id)
  call('ZADD', term_index('status', status), run.filed, run.id)
end

-- `live:awake` has every filed run with a strand that does not wait, and may have a few more.
function Live.wake(run)
  for _, one in ipairs(Run.with_ancestors(run)) do
    if one.filed then call('ZADD', key('live', 'awake'), one.filed, one.id) end
  end
end

function Live.check_sleep(run)
  for _, one in ipairs(Run.with_ancestors(run)) do
    if one.filed and is_asleep(one) then call('ZREM', key('live', 'awake'), one.id) end
  end
end

-- The first format had no list of live runs.
function Live.list_older_runs()
  local function count(index) return call('ZCARD', key(index)) end
  if count('live') >= count('runs') - count('expiring') then return end
  call('ZDIFFSTORE', key('live'), 2, key('runs'), key('expiring'))
  call('DEL', key('live', 'filed'))
end

-- The index that is quickest to pass over, among those with every filed run that fits a search.
function Live.index_for(search)
  local indexes = { search.awake and key('live', 'awake') or nil }
  for field, values in pairs(search.among) do
    local value = next(values)
    local is_term = value and value ~= '' and not next(values, value)
    indexes[#indexes + 1] = is_term and term_index(field, value) or nil
  end
  for _, label in ipairs(search.labels) do label_indexes('{' .. label .. '}', indexes) end

  local best, least = key('live'), call('ZCARD', key('live'))
  if search.key_part ~= '' then -- Its entries can be judged without reading their runs.
    best, least = key('live', 'keys'), call('ZCARD', key('live', 'keys')) / 4
  end
  for _, index in ipairs(indexes) do
    local size = call('ZCARD', index)
    if size < least then best, least = index, size end
  end
  return best
end
