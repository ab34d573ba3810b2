-- Runs: their events, their limits and their end.

-- With the fields that steps need. `Run.field` reads any other.
function Run.get(id)
  if runs[id] then return runs[id] end
  local name = key('run', id)
  local f = call('HMGET', name, 'max_steps', 'steps', 'started', 'ended', 'deadline', 'lineage',
    'undoable', 'replays', 'priority', 'pledges', 'tenant', 'filed')
  if not f[1] then return nil end
  runs[id] = { id = id, key = name, max_steps = f[1], steps = f[2], started = f[3], ended = f[4],
    deadline = f[5], lineage = f[6], undoable = f[7], replays = f[8], priority = f[9],
    pledges = f[10], tenant = f[11], filed = f[12] }
  return runs[id]
end

function Run.field(run, name)
  return call('HGET', run.key, name)
end

-- The runs above this one, each as {id, the path in it that leads here, whether that is exempt}.
function Run.ancestors(run)
  run.above = run.above or (run.lineage and cjson.decode(run.lineage)) or NONE
  return run.above
end

-- For other services. The stream costs nothing until the first of them has created it.
local function publish(...)
  call('XADD', key('changes'), 'NOMKSTREAM', 'MAXLEN', '~', '500000', '*', ...)
end

function Op.refuse()
  publish('run', '', 'status', 'refused', 'tenant', req.tenant, 'workflow', '', 'key', req.name,
    'error', req.error)
end

function Run.announce(run, status)
  if run.lineage or call('EXISTS', key('changes')) == 0 then return end
  local about = call('HMGET', run.key, 'tenant', 'workflow', 'name', 'amending')
  -- A run that is opened only for its undos ends as it had, which is no news.
  if about[4] and status ~= 'attention' and status ~= 'waiting' then return end
  publish('run', run.id, 'status', status, 'tenant', about[1], 'workflow', about[2],
    'key', about[3] or '')
end

-- A child's events show on its ancestors, but without the journal's fields and notes.
function Run.emit(run, type, step, attempt, status, data, ...)
  attempt, run.events = attempt == 1 and '1' or int(attempt), run.events or run.key .. ':events'
  call('XADD', run.events, '*', 'type', type, 'step', step, 'attempt', attempt,
    'status', status, 'data', data, ...)
  if type == 'run' then Run.announce(run, status) end
  if type == 'run' or type == 'note' or not run.lineage then return end
  for _, above in ipairs(Run.ancestors(run)) do
    call('XADD', key('run', above[1], 'events'), '*', 'type', type, 'step', above[2] .. step,
      'attempt', attempt, 'status', status, 'data', data, 'child', run.id)
  end
end

-- Redis sets 4 kB aside for a stream's next entries. A copy has only what it needs.
function Run.shrink(run)
  local events, copy = run.key .. ':events', key('staged', run.id)
  if call('XLEN', events) > 30 or redis.pcall('COPY', events, copy) ~= 1 then return end
  call('RENAME', copy, events)
end

function Run.with_ancestors(run)
  local all = { run }
  for _, above in ipairs(Run.ancestors(run)) do all[#all + 1] = Run.get(above[1]) end
  return all
end

function Run.time_out(id)
  call('ZREM', key('deadlines'), id)
  local root = Strand.get(Run.get(id), '')
  if root then Strand.stop(root, 'time') end
end

-- Whether its time is up, and it has yet to be stopped for that.
local function is_overdue(run)
  return (tonumber(call('ZSCORE', key('deadlines'), run.id)) or math.huge) <= now
end

-- Called before each claim and commit, so that no step slips in ahead of the keeper's timer.
function Run.check_time(run)
  if not run or now < (tonumber(run.deadline) or math.huge) then return end
  for _, one in ipairs(Run.with_ancestors(run)) do
    if is_overdue(one) then Run.time_out(one.id) end
  end
end

-- Whether the caller can take its steps now. It may be in a newer format, or about to be stopped.
function Run.is_takeable(run)
  local is_late = now >= (tonumber(run.deadline) or math.huge)
  for _, one in ipairs(is_late and Run.with_ancestors(run) or NONE) do
    if is_overdue(one) then return false end
  end
  return num(Run.field(run, 'format')) <= req.format
end

-- Counts a step for the run and its ancestors, or names the one that has no step left. A run's
-- limit does not bind the steps of its own fallback, nor the children that those call.
function Run.count_step(run, exempt)
  local all = Run.with_ancestors(run)
  for i, one in ipairs(all) do
    if i > 1 then exempt = Run.ancestors(run)[i - 1][3] end
    if not exempt and num(one.steps) >= num(one.max_steps) then return one.id end
  end
  for _, one in ipairs(all) do one.steps = call('HINCRBY', one.key, 'steps', '1') end
end

-- The last resort for a run that no worker survives: it ends without fallbacks or undoing.
function Run.abort(run, at)
  local root = Strand.get(run, '')
  if not root then return end
  set(run, { aborted = cjson.encode({ kind = 'worker_lost', step = at, type = '', traceback = '',
    message = 'No worker could take this step, or fail it. Their logs have the cause.' }) })
  call('HDEL', run.key, 'undoable')
  run.undoable, run.aborting = nil, true
  Strand.stop(root, 'cancelled')
end

function Run.finish(run, status, result, failure, list)
  local aborted = status == 'cancelled' and Run.field(run, 'aborted')
  if aborted then status, failure = 'failed', aborted end
  Live.change_status(run, status)
  set(run, { status = status, ended = now, result = result or false, failure = failure or false })
  if run.deadline then call('ZREM', key('deadlines'), run.id) end
  Permit.unpledge(run)
  Run.emit(run, 'run', '', 0, status, failure and '{"error":' .. failure .. '}' or '{}')
  call('XADD', run.key .. ':done', '*', 'status', status, 'result', result or '',
    'failure', failure or '')
  call('ZADD', key('unarchived'), int(now), run.id)
  local is_counted = call('HDEL', run.key, 'amending') == 1
  if not (run.lineage or is_counted) then add(key('totals'), status, 1) end
  if run.lineage then
    local caller = Strand.get(Run.get(Run.field(run, 'parent')), Run.field(run, 'caller') or '')
    change(caller, { child = false,
      returned = run.id .. ' ' .. status .. ' ' .. (result or failure or '') })
    Strand.due(caller, nil, list)
  end
end

-- A workflow function begins again. The journal keeps the last beginning's events, for watchers
-- that lag, and drops those before.
function Run.restart(run, restart)
  local events, older = run.key .. ':events', num(Run.field(run, 'older_events'))
  local kept = call('XLEN', events) - older
  if older > 0 then call('XTRIM', events, 'MAXLEN', int(kept)) end
  set(run, { older_events = kept })
  if restart.steps then set(run, { max_steps = num(run.steps) + restart.steps }) end
  call('UNLINK', run.key .. ':transcript')
  Run.emit(run, 'note', '', 0, 'restarted', '{}', 'inputs', restart.inputs)
  for _, event in ipairs(restart.events) do Run.emit(run, unpack(event)) end
end

function Run.cancel(run)
  if not run or run.ended then return false end
  Strand.stop(Strand.get(run, ''), 'cancelled')
  return true
end

function Op.cancel()
  -- A second one goes through fan-outs that have stopped, to cut their children's clean-ups short.
  req.insists = (Strand.get(Run.get(req.run), '') or NONE).stop == 'cancelled'
  return { cancelled = Run.cancel(Run.get(req.run)), stopping = Fan.is_any_stopping() }
end

function Op.add_events()
  local strand = Strand.held()
  if not strand then return { stale = true } end
  for _, event in ipairs(req.events) do Run.emit(strand.run, unpack(event)) end
end

-- Events for watchers, which are dropped rather than allowed to fill Redis. The last says so.
function Op.notify()
  local strand = Strand.held()
  local count = strand and add(strand.run.key, 'notices', 1)
  if count and count <= req.most then
    Run.emit(strand.run, req.type, strand.at, strand.attempt, '', req.data)
  elseif count == req.most + 1 then
    Run.emit(strand.run, 'progress', strand.at, strand.attempt, '', '{"percent":null,"cut":true,' ..
      '"message":"The run has had its limit of tokens and progress, so no more are shown."}')
  end
end

-- Follows the writing of a blob, which must not outlast its run, nor wait for ever for one.
function Op.adopt_blobs()
  local left = call('PTTL', key('run', req.run))
  if left == -1 then return end
  call('PEXPIRE', key('run', req.run, 'blobs'), int(left > 0 and left or HOUR))
end

-- Some of the strands that wait for no other, its children's included.
function Run.sample(run, most)
  local seen = {}
  local function visit(strand)
    if not strand or #seen >= most then return end
    if strand.state == 'calling' then return visit(Strand.get(Run.get(strand.child), '')) end
    if strand.state ~= 'forked' then return table.insert(seen, strand) end
    for _, id in ipairs(call('SRANDMEMBER', beside(strand, 'open'), most)) do
      visit(Strand.get(strand.run, id))
    end
  end
  visit(Strand.get(run, ''))
  return seen
end

function Op.inspect()
  local run, seen = Run.get(req.run), {}
  if not run then return {} end
  for i, strand in ipairs(Run.sample(run, req.most)) do
    seen[i] = { state = strand.state, at = strand.at, pool = strand.queue, reason = strand.reason,
      wake = strand.wake }
  end
  return { run = call('HGETALL', run.key), strands = seen }
end
