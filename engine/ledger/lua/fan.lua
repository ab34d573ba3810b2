-- Fan-outs. Branches open as they are needed: `spare` of them wait in the queue, so that any free
-- worker can join in, and a branch that ends opens the next. That succession is a *lane*.

local function numbers(fan, ...)
  local found = call('HMGET', fan, ...)
  for i = 1, #found do found[i] = num(found[i]) end
  return unpack(found)
end

local function open(parent, index)
  local fan = Strand.key(parent, 'fan')
  local entries = call('HMGET', fan, 'entry:' .. int(index), 'entry')
  local entry = cjson.decode(entries[1] or entries[2])
  -- The one entry of an `each` has # in place of the item's index.
  entry.at = string.gsub(entry.at, '#', int(index))
  local branch = Strand.new(parent.run, (string.gsub(entry.strand, '#', int(index))), entry)
  set(branch, { fan = fan, siblings = Strand.key(parent, 'open'), parent = parent.id,
    index = index })
  call('SADD', branch.siblings, branch.id)
  return branch
end

local function open_next(parent)
  local fan = Strand.key(parent, 'fan')
  local opened, total, stopped = numbers(fan, 'opened', 'total', 'stopped')
  if stopped == 1 or opened >= total then return nil end
  add(fan, 'opened', 1)
  return open(parent, opened)
end

function Fan.fill(parent, list)
  local queued, spare, limit = numbers(Strand.key(parent, 'fan'), 'queued', 'spare', 'limit')
  for _ = 1, math.min(spare - queued, limit - call('SCARD', Strand.key(parent, 'open'))) do
    local branch = open_next(parent)
    if not branch then return end
    Strand.due(branch, nil, list)
  end
end

-- Wakes the parent when all branches have ended or, if it decides what starts, when any has.
local function settle(parent)
  if parent.state ~= 'forked' then return end
  local fan = Strand.key(parent, 'fan')
  local steered, ended, seen, stopped = numbers(fan, 'steered', 'ended', 'seen', 'stopped')
  local news = steered == 1 and stopped == 0 and ended > seen
  if news or call('SCARD', Strand.key(parent, 'open')) == 0 then Strand.due(parent, nil, own) end
end

function Fan.fork(parent, move)
  local fan = Strand.key(parent, 'fan')
  for field, value in pairs(move.fan) do call('HSET', fan, field, value) end
  Strand.suspend(parent, 'forked')
  if numbers(fan, 'stopped') == 0 then
    for _, index in ipairs(move.open) do Strand.due(open(parent, index), nil, own) end
    Fan.fill(parent, own)
  end
  settle(parent)
end

-- Returns whether any branch is still going. Undoing is shielded: it always runs to its end.
function Fan.stop(parent)
  local fan, branches = Strand.key(parent, 'fan'), Strand.key(parent, 'open')
  if call('EXISTS', fan) == 0 then return false end
  local shielded, stopped = numbers(fan, 'shielded', 'stopped')
  if shielded == 0 and stopped == 0 then
    call('HSET', fan, 'stopped', 1)
    for _, id in ipairs(call('SMEMBERS', branches)) do
      Strand.stop(Strand.get(parent.run, id), 'cancelled')
    end
  end
  return call('SCARD', branches) > 0
end

-- Ends a branch, and returns the one that takes its place in the lane, if there is any.
function Fan.close(branch, move)
  local fan, parent = branch.fan, Strand.get(branch.run, branch.parent or '')
  Strand.remove(branch)
  call('HSET', fan, 'out:' .. int(branch.index), move.outcome)
  local steered, stopped, tolerate = numbers(fan, 'steered', 'stopped', 'tolerate')
  if steered == 1 then call('HSET', fan, 'end:' .. int(add(fan, 'ended', 1)), int(branch.index)) end
  if move.failed and stopped == 0 and (add(fan, 'failed', 1) > tolerate or move.fatal) then
    call('HSET', fan, 'cause', int(branch.index))
    Fan.stop(parent)
  end
  local successor = open_next(parent)
  if not successor then settle(parent) end
  return successor
end
