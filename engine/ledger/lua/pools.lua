-- What each pool has to do. Work that only a keeper can wake counts too, or a pool that has been
-- scaled to zero would never be asked for.

local SAMPLE = 1000
local COPY_WAIT = 10000

function Op.pools()
  local pools = {}
  local function of(name)
    pools[name] = pools[name] or { backlog = 0, overdue = 0 }
    return pools[name]
  end
  local function count(refs)
    for _, ref in ipairs(refs) do
      local strand = Strand.of(ref)
      if strand then of(strand.pool).overdue = of(strand.pool).overdue + 1 end
    end
  end

  for _, name in ipairs(call('HKEYS', key('queues'))) do
    of(name).backlog = call('ZCARD', key('due', name))
    local oldest = call('ZRANGE', key('due', name), 0, SAMPLE - 1)
    local seen = {}
    for _, ref in ipairs(oldest) do
      local strand = Strand.of(ref)
      of(name).since = math.min(of(name).since or now, strand.since)
      -- A fan-out queues a few of its items, and holds back the rest.
      local fan = strand.index and Fan.above(strand)
      if fan and not strand.cursor then
        of(name).since = math.min(of(name).since, Fan.ready_since(fan, strand.index))
      end
      if fan and strand.index >= 0 and not (seen[fan] or fan.stopped) then
        seen[fan] = true
        of(name).backlog = of(name).backlog + math.min(fan.total - fan.opened, fan.limit - fan.open)
      end
    end
  end
  count(up_to(key('timers'), now, SAMPLE))
  for _, gate in ipairs(call('ZRANGE', key('gated'), 0, 99)) do
    count(call('ZRANGE', key('gate', gate, 'waiting'), 0, 0))
  end
  local workers = {}
  for _, id in ipairs(call('ZRANGE', key('workers'), 0, -1)) do
    if num(call('ZSCORE', key('workers'), id)) < now - req.lease then
      count(call('HKEYS', key('claims', id)))
    elseif call('HEXISTS', key('pools'), id) == 1 then
      local holders, busy = {}, 0
      for _, holder in ipairs(call('HVALS', key('claims', id))) do
        busy, holders[holder] = busy + (holders[holder] and 0 or 1), true
      end
      workers[id] = { about = call('HGET', key('pools'), id), busy = busy }
    end
  end
  -- An ended run normally waits a moment for its copy to history, which is no call for a worker.
  for name, time in pairs({ deadlines = now, schedules = now, unarchived = now - COPY_WAIT }) do
    of(CONTROL).overdue = of(CONTROL).overdue + call('ZCOUNT', key(name), '-inf', int(time))
  end
  of(CONTROL).overdue = of(CONTROL).overdue + Outbox.overdue(100) + call('SCARD', key('stopping'))
  return { pools = pools, workers = workers }
end
