-- Fan-outs. Branches open as they are needed: `spare` of them wait in the queue, so that any free
-- worker can join in, and a branch that ends opens the next. That succession is a *lane*.

local COUNTS = { 'total', 'limit', 'spare', 'tolerate', 'opened', 'open', 'queued', 'failed',
  'ended', 'seen' }

local function get(run, parent)
  local name = run.key .. ':fan:' .. parent
  if not fans[name] then
    local fan = fetch(name) or { key = name }
    for _, field in ipairs(COUNTS) do fan[field] = num(fan[field]) end
    fan.run, fan.parent = run, parent
    fan.branches, fan.members = run.key .. ':branches:' .. parent, run.key .. ':open:' .. parent
    fans[name] = fan
  end
  return fans[name]
end

local function bump(fan, field, amount)
  change(fan, { [field] = fan[field] + amount })
  return fan[field]
end

-- The fan-out that a branch belongs to.
function Fan.above(branch)
  return get(branch.run, branch.parent or '')
end

function Fan.count_queued(strand, amount)
  if strand.index then bump(Fan.above(strand), 'queued', amount) end
end

function Fan.forget(branch)
  local fan = Fan.above(branch)
  bump(fan, 'open', -1)
  call('SREM', fan.members, branch.id)
end

function Fan.remove(parent)
  if not parent.forked then return end
  local fan = get(parent.run, parent.id)
  call('UNLINK', fan.key, fan.branches)
  fans[fan.key], changed[fan] = nil, nil
  if Strand.get(parent.run, parent.id) then change(parent, { forked = false }) end
end

local function open(fan, index)
  local number = int(index)
  local entry = cjson.decode(fan.entry or call('HGET', fan.branches, 'entry:' .. number))
  -- The one entry of an `each` has # in place of the item's index.
  entry.at = string.gsub(entry.at, '#', number)
  local branch = Strand.new(fan.run, (string.gsub(entry.strand, '#', number)), entry)
  change(branch, { parent = fan.parent, index = number })
  bump(fan, 'open', 1)
  call('SADD', fan.members, branch.id)
  return branch
end

local function open_next(fan)
  if fan.stopped or fan.opened >= fan.total then return nil end
  return open(fan, bump(fan, 'opened', 1) - 1)
end

function Fan.fill(fan, list)
  while fan.queued < fan.spare and fan.open < fan.limit do
    local branch = open_next(fan)
    if not branch then return end
    Strand.due(branch, nil, list)
  end
end

-- Wakes the parent when all branches have ended or, if it decides what starts, when any has.
local function settle(fan)
  local news = fan.steered and not fan.stopped and fan.ended > fan.seen
  local parent = (news or fan.open == 0) and Strand.get(fan.run, fan.parent)
  if parent and parent.state == 'forked' then Strand.due(parent, nil, own) end
end

function Fan.fork(parent, move)
  local fan = get(parent.run, parent.id)
  change(fan, move.fan)
  for field, value in pairs(move.branches) do call('HSET', fan.branches, field, value) end
  change(parent, { forked = 1 })
  Strand.suspend(parent, 'forked')
  if not fan.stopped then
    for _, index in ipairs(move.open) do Strand.due(open(fan, index), nil, own) end
    Fan.fill(fan, own)
  end
  settle(fan)
end

-- Undoing is shielded: it always runs to its end.
local function stop(fan)
  if fan.shielded or fan.stopped then return end
  change(fan, { stopped = 1 })
  for _, id in ipairs(call('SMEMBERS', fan.members)) do
    Strand.stop(Strand.get(fan.run, id), 'cancelled')
  end
end

-- Returns whether any branch is still going.
function Fan.stop(parent)
  if not parent.forked then return false end
  local fan = get(parent.run, parent.id)
  stop(fan)
  return fan.open > 0
end

-- Ends a branch, and returns the one that takes its place in the lane, if there is any.
function Fan.close(branch, move)
  local fan = Fan.above(branch)
  Strand.remove(branch)
  call('HSET', fan.branches, 'out:' .. branch.index, move.outcome)
  if fan.steered then
    call('HSET', fan.branches, 'end:' .. int(bump(fan, 'ended', 1)), branch.index)
  end
  if move.failed and not fan.stopped and (bump(fan, 'failed', 1) > fan.tolerate or move.fatal) then
    change(fan, { cause = branch.index })
    stop(fan)
  end
  local successor = open_next(fan)
  if not successor then settle(fan) end
  return successor
end
