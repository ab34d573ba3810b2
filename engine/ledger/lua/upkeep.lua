-- The keeper's duties. Each is safe to run in every worker at once.

local BATCH = 200

function Op.beat()
  call('ZADD', key('workers'), int(now), req.worker)
  local known = call('HSET', key('pools'), req.worker, req.about) == 0
  local late = call('ZRANGEBYSCORE', key('workers'), '-inf', int(now - req.late), 'WITHSCORES')
  return { known = known, late = late, claims = call('HGETALL', key('claims', req.worker)) }
end

local function earliest(name)
  return tonumber(call('ZRANGE', name, 0, 0, 'WITHSCORES')[2])
end

-- Fires timers and deadlines, opens gates, and says when there will next be something to do.
function Op.wake()
  for _, ref in ipairs(up_to(key('timers'), now, BATCH)) do
    local strand = Strand.of(ref)
    -- A run that starts may have replaced this one since the list was read.
    if strand and strand.state == 'waiting' then
      if strand.reason == 'start' then Run.enter(strand) else Strand.due(strand) end
    end
  end
  for _, id in ipairs(up_to(key('deadlines'), now, BATCH)) do Run.time_out(id) end
  for _, name in ipairs(up_to(key('gated'), now, BATCH)) do
    if #woken < 5 * BATCH then Gate.pump(name) end
  end
  -- The first format kept them in this set.
  for _, name in ipairs(call('SMEMBERS', key('gates'))) do
    Gate.pump(name)
    call('SREM', key('gates'), name)
  end
  local overdue = {}
  for _, pool in ipairs(call('HKEYS', key('queues'))) do
    if (earliest(key('due', pool)) or now) < now - req.grace then overdue[#overdue + 1] = pool end
  end
  return { timer = earliest(key('timers')), deadline = earliest(key('deadlines')),
    gate = earliest(key('gated')), overdue = overdue, stopping = Fan.is_any_stopping() }
end

-- Queues are first in, first out. So work is lost if the queue is empty, or has delivered
-- something sent well after the work fell due, and if it is still unclaimed a little later.
function Op.repair()
  local passed = req.empty and now or num(call('HGET', key('queues'), req.pool))
  for _, ref in ipairs(up_to(key('due', req.pool), passed - req.grace, 5 * BATCH)) do
    local strand = Strand.of(ref)
    local repairs = num(strand.repairs)
    if not strand.suspected then
      change(strand, { suspected = now })
    elseif now - strand.suspected >= req.grace * 2 ^ math.min(repairs, 5) then
      change(strand, { repairs = repairs + 1 })
      add(strand.run.key, 'repairs', 1)
      add(key('totals'), 'repairs', 1)
      Strand.due(strand, strand.queue)
    end
  end
end

function Op.postpone()
  for _, due in ipairs(req.work) do
    local strand = Strand.get(Run.get(due[1]), due[2])
    if strand and strand.state == 'due' then
      change(strand, { suspected = false })
      call('ZADD', key('due', strand.queue), int(now), strand.ref)
    end
  end
end

-- Frees claims that were lost together. A strand is blamed for its crashes only when no other is
-- under the same suspicion; until then it runs apart from other suspects.
local function reclaim(claims, crashed)
  local freed, suspects, on_trial = {}, 0, nil
  for ref, holder in pairs(claims) do
    local strand = Strand.of(ref)
    if strand and strand.holder == holder then
      freed[#freed + 1] = strand
      if Permit.has_slot(strand, 'suspects') then on_trial = strand end
    end
  end
  -- While one suspect runs, the others get no further than the gate, and so are not the cause.
  local excused = {}
  for _, strand in ipairs(freed) do
    excused[strand] = on_trial and on_trial ~= strand and num(strand.crashes) >= req.losses
    if not excused[strand] and num(strand.crashes) + 1 >= req.losses then suspects = suspects + 1 end
  end
  for _, strand in ipairs(freed) do
    local verdict = req.overdue == (strand.index or 0) and 'timeout' or 'abandoned'
    Permit.release_all(strand, verdict)
    if verdict == 'timeout' then
      change(strand, { verdict = 'timeout' })
    else
      if strand.label then
        local data = cjson.decode(strand.label)
        for unit, amount in pairs(strand.spent or NONE) do data[unit] = amount end
        Run.emit(strand.run, 'step', strand.at, strand.attempt, 'lost', cjson.encode(data))
        change(strand, { spent = false })
      end
      local counts = crashed and not excused[strand]
      local crashes = num(strand.crashes) + (counts and 1 or 0)
      local blamed = counts and crashes >= (suspects == 1 and 1 or 2) * req.losses
      change(strand, { lost = num(strand.lost) + 1, crashes = crashes, attempt = strand.attempt + 1,
        verdict = blamed and 'killer' })
    end
    Strand.due(strand, strand.stop and CONTROL)
  end
  for _, strand in ipairs(freed) do
    -- Even failing it has not worked.
    if num(strand.crashes) > 2 * req.losses then Run.abort(strand.run, strand.at) end
  end
  if #freed > 0 then add(key('totals'), 'lost', #freed) end
  return { freed = #freed }
end

-- If the holder was killed at a timeout, `overdue` is the index of the branch that it was running.
function Op.reclaim()
  return reclaim(req.claims, true)
end

-- Takes a worker off the list, unless it has been heard from since the caller judged it.
-- Without a `beat`, the worker is leaving of its own accord, and no step is to blame.
function Op.remove_worker()
  local beat = call('ZSCORE', key('workers'), req.worker)
  if req.beat and tonumber(beat) ~= req.beat then return { freed = 0 } end
  local flat, claims = call('HGETALL', key('claims', req.worker)), {}
  for i = 1, #flat, 2 do
    claims[flat[i]] = flat[i + 1]
    Strand.interrupt(flat[i + 1]) -- In case it is only frozen.
  end
  call('ZREM', key('workers'), req.worker)
  call('HDEL', key('pools'), req.worker)
  Permit.release_strays(req.worker)
  return reclaim(claims, req.beat)
end
