-- Schedules: when each next fires, and which of its times have had a run.
--
-- Those times are kept as *series*, "FIRST LAST STEP", so a regular schedule needs only one. Before
-- the workflow's `known`, the record is not whole: an earlier release kept none, or it was trimmed.

local MOST_SERIES, RECENT_RUNS = 10000, 10

local function known_since(name)
  local home = key('workflow', name)
  local due = tonumber(call('ZSCORE', key('schedules'), name)) or now
  call('HSETNX', home, 'known', int(call('HEXISTS', home, 'last') * math.min(due, now)))
  return num(call('HGET', home, 'known'))
end

local function read_series(text)
  local first, last, step = string.match(text, '(%d+) (%d+) (%d+)')
  return tonumber(first), tonumber(last), tonumber(step)
end

-- The latest that begins by then.
local function series_at(name, time)
  local text = call('ZREVRANGEBYSCORE', key('started', name), int(time), '-inf', 'LIMIT', 0, 1)[1]
  if text then return read_series(text) end
end

local function has_started(name, time)
  local first, last, step = series_at(name, time)
  return first and time <= last and (time - first) % step == 0
end

local function note_start(name, time)
  local started = key('started', name)
  local function put(first, last, step)
    call('ZREMRANGEBYSCORE', started, int(first), int(first))
    call('ZADD', started, int(first), int(first) .. ' ' .. int(last) .. ' ' .. int(step))
  end
  local first, last, step = series_at(name, time)
  if first and (first == last or time == last + step) then return put(first, time, time - last) end
  if first and time < last then
    local before = time - (time - first) % step
    put(first, before, step)
    put(before + step, last, step)
  end
  put(time, time, 1)
  while call('ZCARD', started) > MOST_SERIES do
    local _, forgotten = read_series(call('ZPOPMIN', started)[1])
    call('HSET', key('workflow', name), 'known', int(math.max(forgotten + 1, known_since(name))))
  end
end

function Schedule.plan(name, time)
  if time and call('HEXISTS', key('workflow', name), 'paused') == 0 then
    call('ZADD', key('schedules'), int(time), name)
  else
    call('ZREM', key('schedules'), name)
  end
end

function Op.schedules()
  return { due = call('ZRANGEBYSCORE', key('schedules'), '-inf', int(now), 'WITHSCORES') }
end

-- Both do nothing if it has been deployed with another schedule since the caller read it.
function Op.pause_schedule()
  local home = key('workflow', req.name)
  if call('HGET', home, 'schedule') ~= req.schedule then return { outdated = true } end
  known_since(req.name)
  call('HSETNX', home, 'paused', int(now))
  Schedule.plan(req.name, nil)
end

function Op.resume_schedule()
  local home = key('workflow', req.name)
  if call('HGET', home, 'schedule') ~= req.schedule then return { outdated = true } end
  if call('HDEL', home, 'paused') == 1 then Schedule.plan(req.name, req.first) end
end

function Op.unstarted_times()
  local times = {}
  for _, time in ipairs(req.times) do
    if not has_started(req.name, time) then times[#times + 1] = int(time) end
  end
  return { times = times, known = known_since(req.name) }
end

-- Of all keepers that saw it due, one is told to start it, unless `overlap` forbids that.
local function take_due(firing, id)
  local name, due = firing.name, firing.due
  if tonumber(call('ZSCORE', key('schedules'), name)) ~= due.time then return false end
  if has_started(name, firing.time) then -- A backfill was quicker.
    Schedule.plan(name, due.next)
    return false
  end
  local last = Run.get(call('HGET', key('workflow', name), 'last') or '')
  if last and due.overlap == 'replace' then Run.cancel(last) end
  local blocked = last and not last.ended and due.overlap ~= 'allow'
  if not blocked or due.overlap == 'skip' then Schedule.plan(name, due.next) end
  if not blocked then call('HSET', key('workflow', name), 'last', id) end
  return not blocked
end

-- Whether the run with this ID is to be created.
function Schedule.fire(firing, id)
  local name, time, cause = firing.name, firing.time, firing.cause
  local known = known_since(name)
  if cause == 'schedule' and not take_due(firing, id) then return false end
  if cause == 'backfill' and (time < known or has_started(name, time)) then return false end
  if cause ~= 'trigger' then note_start(name, time) end
  call('LPUSH', key('fired', name), id .. ' ' .. int(time) .. ' ' .. cause)
  call('LTRIM', key('fired', name), 0, RECENT_RUNS - 1)
  return true
end
