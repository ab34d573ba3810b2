-- Runs: creation, events, the end, and leaving Redis.

-- With the fields that steps need. `Run.field` reads any other.
function Run.get(id)
  if runs[id] then return runs[id] end
  local name = key('run', id)
  local f = call('HMGET', name, 'max_steps', 'steps', 'started', 'ended', 'deadline', 'lineage',
    'undoable', 'loose')
  if not f[1] then return nil end
  runs[id] = { id = id, key = name, max_steps = f[1], steps = f[2], started = f[3], ended = f[4],
    deadline = f[5], lineage = f[6], undoable = f[7], loose = f[8] }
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

-- A child's events show on its ancestors, but without the journal's fields.
function Run.emit(run, type, step, attempt, status, data, ...)
  attempt = int(attempt)
  call('XADD', run.key .. ':events', '*', 'type', type, 'step', step, 'attempt', attempt,
    'status', status, 'data', data, ...)
  if type == 'run' then return end
  for _, above in ipairs(Run.ancestors(run)) do
    call('XADD', key('run', above[1], 'events'), '*', 'type', type, 'step', above[2] .. step,
      'attempt', attempt, 'status', status, 'data', data, 'child', run.id)
  end
end

-- From now on a chord of this run may lack a member, so the last branch sends the join itself.
function Run.loosen(run)
  if not run.loose then set(run, { loose = 1 }) end
end

local function with_ancestors(run)
  local all = { run }
  for _, above in ipairs(Run.ancestors(run)) do all[#all + 1] = Run.get(above[1]) end
  return all
end

function Run.time_out(id)
  call('ZREM', key('deadlines'), id)
  local root = Strand.get(Run.get(id), '')
  if root then Strand.stop(root, 'time') end
end

-- Called before each claim and commit, so that no step slips in ahead of the keeper's timer.
function Run.check_time(run)
  if not run or now < (tonumber(run.deadline) or math.huge) then return end
  for _, one in ipairs(with_ancestors(run)) do
    local deadline = tonumber(call('ZSCORE', key('deadlines'), one.id))
    if deadline and deadline <= now then Run.time_out(one.id) end
  end
end

-- Counts a step for the run and its ancestors, or names the one that has no step left. A run's
-- limit does not bind the steps of its own fallback, nor the children that those call.
function Run.count_step(run, exempt)
  local all = with_ancestors(run)
  for i, one in ipairs(all) do
    if i > 1 then exempt = Run.ancestors(run)[i - 1][3] end
    if not exempt and num(one.steps) >= num(one.max_steps) then return one.id end
  end
  for _, one in ipairs(all) do one.steps = add(one.key, 'steps', 1) end
end

function Run.create(spec, list)
  local run = { key = key('run', spec.id), id = spec.id }
  runs[spec.id] = run
  spec.fields.status, spec.fields.created = 'queued', now
  set(run, spec.fields)
  if spec.time then
    call('ZADD', key('deadlines'), int(now + spec.time), run.id)
    set(run, { deadline = math.min(now + spec.time, tonumber(run.deadline) or math.huge) })
  end
  add(key('program', run.program), 'users', 1)
  call('PERSIST', key('program', run.program))
  call('ZADD', key('runs'), int(now), run.id)
  Run.emit(run, 'run', '', 0, 'queued', '{}', 'inputs', spec.inputs)
  local root = Strand.new(run, '', spec.start)
  Scope.write(root, spec.cells)
  Strand.due(root, nil, list)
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
  set(run, { status = status, ended = now, result = result or false, failure = failure or false })
  call('ZREM', key('deadlines'), run.id)
  Run.emit(run, 'run', '', 0, status, failure and '{"error":' .. failure .. '}' or '{}')
  call('XADD', run.key .. ':done', '*', 'status', status, 'result', result or '',
    'failure', failure or '')
  call('ZADD', key('unarchived'), int(now), run.id)
  if run.lineage then
    local caller = Strand.get(Run.get(Run.field(run, 'parent')), Run.field(run, 'caller') or '')
    change(caller, { child = false, returned = status .. ' ' .. (result or failure or '') })
    Strand.due(caller, nil, list)
  end
end

function Op.submit()
  if req.catalog and req.catalog ~= call('HGET', key('catalog'), 'version') then
    return { outdated = true }
  end
  local spec = req.run
  local idempotency = spec.fields.idempotency
  local earlier = idempotency and call('GET', idempotency)
  if earlier and Run.get(earlier) then
    local fingerprint = Run.field(Run.get(earlier), 'fingerprint')
    return { id = earlier, conflict = fingerprint ~= spec.fields.fingerprint }
  end
  call('HSETNX', key('program', spec.fields.program), 'text', req.program)
  if idempotency then call('SET', idempotency, spec.id) end
  call('PERSIST', key('run', spec.id, 'blobs'))
  Run.create(spec, req.parcel and {})
  if req.parcel then call('LPUSH', unpack(req.parcel)) end
  return { id = spec.id }
end

function Op.cancel()
  local run = Run.get(req.run)
  if not run or run.ended then return { cancelled = false } end
  Strand.stop(Strand.get(run, ''), 'cancelled')
  return { cancelled = true }
end

-- Progress and tokens, which are dropped rather than allowed to fill Redis.
function Op.notify()
  local strand = Strand.held()
  if strand and add(strand.run.key, 'notices', 1) <= req.most then
    Run.emit(strand.run, req.type, strand.at, strand.attempt, '', req.data)
  end
end

-- Follows the writing of a blob, which must not outlast its run, nor wait for ever for one.
function Op.adopt_blobs()
  local left = call('PTTL', key('run', req.run))
  if left == -1 then return end
  call('PEXPIRE', key('run', req.run, 'blobs'), int(left > 0 and left or HOUR))
end

-- A sample of what a run's strands are doing, its children's included.
function Op.inspect()
  local run = Run.get(req.run)
  if not run then return {} end
  local seen = {}
  local function visit(strand)
    if not strand or #seen >= req.most then return end
    if strand.state == 'calling' then return visit(Strand.get(Run.get(strand.child), '')) end
    if strand.state ~= 'forked' then
      seen[#seen + 1] = { state = strand.state, at = strand.at, pool = strand.queue,
        reason = strand.reason, wake = strand.wake }
      return
    end
    for _, id in ipairs(call('SRANDMEMBER', beside(strand, 'open'), req.most)) do
      visit(Strand.get(strand.run, id))
    end
  end
  visit(Strand.get(run, ''))
  return { run = call('HGETALL', run.key), strands = seen }
end

-- Lends ended runs to a keeper, to copy to history.
function Op.borrow()
  local ids = up_to(key('unarchived'), now, req.most)
  for _, id in ipairs(ids) do call('ZADD', key('unarchived'), int(now + req.lease), id) end
  return { ids = ids }
end

-- The keys that an ended run still has.
local REMAINS = { '', ':events', ':done', ':blobs', ':plans', ':choices', ':scope:' }

function Op.archived()
  for _, id in ipairs(req.ids) do
    local run = call('ZREM', key('unarchived'), id) == 1 and Run.get(id)
    if run then
      local retention = int(req.retention)
      for _, part in ipairs(REMAINS) do call('PEXPIRE', run.key .. part, retention) end
      local idempotency = Run.field(run, 'idempotency')
      if idempotency then call('PEXPIRE', idempotency, retention) end
      local program = key('program', Run.field(run, 'program'))
      if add(program, 'users', -1) == 0 then call('PEXPIRE', program, retention) end
      call('ZADD', key('expiring'), int(now + req.retention), id)
    end
  end
end

function Op.expired()
  for _, id in ipairs(req.forget) do
    call('ZREM', key('expiring'), id)
    call('ZREM', key('runs'), id)
  end
  return { ids = up_to(key('expiring'), now, req.most) }
end
