-- Fan-outs. Branches open as they are needed: `spare` of them wait in the queue, so that any free
-- worker can join in, and a branch that ends opens the next. That succession is a *lane*.
-- A branch with a negative index is in no lane: it is opened singly, and has no successor.

local FEW = 8

local function get(run, parent, blank)
  local ref = run.id .. '|' .. parent
  if blank or not fans[ref] then fans[ref] = document(run, ':fans', parent, blank) end
  return fans[ref]
end

local function bump(fan, field, amount)
  fan[field], changed[fan] = fan[field] + amount, true
  return fan[field]
end

-- The fan-out that a branch belongs to.
function Fan.above(branch)
  return get(branch.run, branch.parent)
end

function Fan.count_queued(strand, amount)
  if (strand.index or -1) >= 0 then bump(Fan.above(strand), 'queued', amount) end
end

function Fan.forget(branch)
  local fan = Fan.above(branch)
  bump(fan, 'open', -1)
  call('SREM', beside(fan, 'open'), branch.id)
  -- Only a commit can have written to its scope.
  if branch.cursor then call('UNLINK', beside(branch, 'scope')) end
end

function Fan.remove(parent)
  if not parent.forked then return end
  local fan = get(parent.run, parent.id)
  call('UNLINK', beside(fan, 'branches'))
  discard(fan)
  change(parent, { forked = false })
end

-- Items that are held back have no strand to say how long they have waited. So `waits` has pairs of
-- an index and the time from which the items from there on could have started. The pairs are
-- further apart the longer the wait, which keeps them few.
local function note_ready(fan)
  local ready, known = math.min(fan.total, fan.opened - fan.open + fan.limit), fan.ready or 0
  if ready <= known then return end
  local waits = fan.waits or {}
  while waits[2] and waits[2][1] <= fan.opened - fan.open do table.remove(waits, 1) end
  if not waits[1] or now - waits[#waits][2] > math.max(1000, (now - waits[1][2]) / 8) then
    waits[#waits + 1] = { known, now }
  end
  change(fan, { ready = ready, waits = waits })
end

function Fan.ready_since(fan, index)
  local since = now
  for _, wait in ipairs(fan.waits or NONE) do
    if wait[1] <= index then since = wait[2] end
  end
  return since
end

local function open(fan, index)
  local number = int(index)
  local text = not fan.entry and call('HGET', beside(fan, 'branches'), 'entry:' .. number)
  local entry = fan.entry or (text and cjson.decode(text))
  if not entry then return nil end -- It has been withdrawn.
  -- The one entry of an `each` has # in place of the item's index.
  local branch = Strand.new(fan.run, (string.gsub(entry.strand, '#', number)), { pool = entry.pool,
    at = string.gsub(entry.at, '#', number), label = entry.label, counts = entry.counts,
    receives = entry.receives })
  change(branch, { parent = fan.id, index = index, seed = entry.seed })
  bump(fan, 'open', 1)
  call('SADD', beside(fan, 'open'), branch.id)
  return branch
end

function Fan.open_next(fan)
  while not fan.stopped and fan.opened < fan.total do
    local branch = open(fan, bump(fan, 'opened', 1) - 1)
    if branch then return branch end
  end
end

function Fan.fill(fan, list)
  while fan.queued < fan.spare and fan.open < fan.limit do
    local branch = Fan.open_next(fan)
    if not branch then return end
    Strand.due(branch, nil, list)
  end
end

-- Wakes the parent when all branches have ended or, if it decides what starts, when any has.
function Fan.settle(fan, list)
  local news = fan.steered and not fan.stopped and fan.ended > fan.seen
  local parent = (news or fan.open == 0) and Strand.get(fan.run, fan.id)
  if parent and parent.state == 'forked' then Strand.due(parent, nil, list) end
end

-- One call stops about so many branches. The rest are left to `Op.go_on_stopping`.
local STOPS_AT_ONCE = 500

local function stop_from(fan, cursor)
  local ref = fan.run.id .. '|' .. fan.id
  repeat
    if num(req.stops) >= STOPS_AT_ONCE then
      change(fan, { stopping = { cursor, req.insists or false, fan.run.aborting or false } })
      return call('SADD', key('stopping'), ref)
    end
    local page = call('SSCAN', beside(fan, 'open'), cursor, 'COUNT', 100)
    cursor, req.stops = page[1], num(req.stops) + #page[2]
    for _, id in ipairs(page[2]) do
      local branch = Strand.get(fan.run, id)
      if branch then Strand.stop(branch, 'cancelled') end
    end
  until cursor == '0'
  if fan.stopping then
    change(fan, { stopping = false })
    call('SREM', key('stopping'), ref)
  end
end

-- Undoing is shielded: it always runs to its end.
local function stop(fan)
  if (fan.shielded or (fan.stopped and not req.insists)) and not fan.run.aborting then return end
  change(fan, { stopped = 1 })
  stop_from(fan, '0')
end

function Fan.is_any_stopping()
  return call('EXISTS', key('stopping')) == 1
end

function Op.go_on_stopping()
  local ref = call('SRANDMEMBER', key('stopping'))
  local parent = ref and Strand.of(ref)
  local fan = parent and parent.forked and get(parent.run, parent.id)
  if fan and fan.stopping then
    local cursor
    cursor, req.insists, fan.run.aborting = unpack(fan.stopping)
    stop_from(fan, cursor)
    Fan.settle(fan)
  elseif ref then
    call('SREM', key('stopping'), ref)
  end
  return { stopping = Fan.is_any_stopping() }
end

-- Cancels a branch that has lost a race. How it ends then does not count.
local function drop(branch)
  if not branch then return end
  change(branch, { dropped = true })
  Strand.stop(branch, 'cancelled')
end

local function record(fan, index, outcome)
  local branches = beside(fan, 'branches')
  if call('HSETNX', branches, 'out:' .. int(index), outcome) == 1 and fan.steered then
    call('HSET', branches, 'end:' .. int(bump(fan, 'ended', 1)), int(index))
  end
end

-- For a dropped branch that is not there: it has ended already, had not begun, or has yet to open.
local function withdraw(fan, index, outcome)
  call('HDEL', beside(fan, 'branches'), 'entry:' .. int(index))
  record(fan, index, outcome)
end

function Fan.fork(parent, move)
  local fan = get(parent.run, parent.id, not parent.forked and { total = 0, limit = 0, spare = 0,
    tolerate = 0, opened = 0, open = 0, queued = 0, failed = 0, ended = 0, seen = 0 })
  change(fan, move.fan)
  note_ready(fan)
  local branches = beside(fan, 'branches')
  if move.staged then
    call('RENAME', move.staged, branches)
    call('PERSIST', branches)
  end
  for field, value in pairs(move.branches) do call('HSET', branches, field, value) end
  change(parent, { forked = true })
  Strand.suspend(parent, 'forked')
  if move.fan.cause or move.halt then stop(fan) end
  if not fan.stopped then
    for i, id in ipairs(move.drop) do
      drop(Strand.get(fan.run, id))
      if move.withdraw[i] and not Strand.get(fan.run, id) then withdraw(fan, unpack(move.withdraw[i])) end
    end
    for _, index in ipairs(move.open) do Strand.due(open(fan, index), nil, own) end
    Fan.fill(fan, own)
  end
  if move.again and not fan.stopped then return Strand.due(parent, nil, own) end
  Fan.settle(fan, own)
end

-- Returns whether any branch is still going.
function Fan.stop(parent)
  if not parent.forked then return false end
  local fan = get(parent.run, parent.id)
  stop(fan)
  return fan.open > 0
end

function Fan.close(branch, move)
  local fan = Fan.above(branch)
  Strand.remove(branch)
  note_ready(fan)
  record(fan, branch.index, move.outcome)
  local counts = move.failed and not (fan.stopped or branch.dropped)
  if counts and (bump(fan, 'failed', 1) > fan.tolerate or move.fatal) then
    change(fan, { cause = branch.index })
    stop(fan)
  end
end

-- A steered fan-out's counts, and its branches that have ended since the first `seen`, in order.
local function news(fan, seen, most)
  local branches, ended, room = beside(fan, 'branches'), {}, READ_BYTES
  for place = seen + 1, math.min(fan.ended, seen + most) do
    local index = call('HGET', branches, 'end:' .. int(place))
    ended[#ended + 1] = { tonumber(index), call('HGET', branches, 'out:' .. index) }
    room = room - #ended[#ended][2]
    if room < 0 then break end
  end
  return { after = seen, ended = ended, counts = { opened = fan.opened, open = fan.open,
    ended = fan.ended, stopped = fan.stopped, cause = fan.cause } }
end

function Op.news()
  local run = Run.get(req.run)
  local fan = run and get(run, req.parent)
  return fan and news(fan, req.seen or fan.seen, req.most) or { stale = true }
end

-- They go with the claim of the strand that steers, which then needs no trip to read them.
function Fan.few_news(parent)
  local fan = parent.forked and get(parent.run, parent.id)
  if fan and fan.steered and fan.ended - fan.seen <= FEW then
    return news(fan, fan.seen, FEW)
  end
end
