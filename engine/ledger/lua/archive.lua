-- How a run leaves Redis: history gets its snapshot, and then its keys expire. A retry brings it
-- back, with the children that it will resume. Those stay until the retry has been archived too.

-- The place in `expiring` of a child that a retry keeps.
local NEVER = 2 ^ 52

-- The keys that an ended run still has, and those that few have.
local USUAL = { '', ':done', ':scope:', ':events', ':transcript' }
local RARE = { ':choices', ':answers', ':blobs', ':plans', ':early', ':memo', ':signals',
  ':logs' }
-- One call handles so many threads. A run that has more leaves their removal to keepers.
local MOST_THREADS = 500
-- A keeper removes a run when its time is up, which frees it in the background. Redis's own expiry
-- may block, so it comes this much later.
local GRACE = 2000

local function keys_of(run, parts)
  local names = {}
  for i, part in ipairs(parts) do names[i] = run.key .. part end
  return names
end

local function remains(run, with_threads)
  local names, rare, threads = keys_of(run, USUAL), keys_of(run, RARE), run.key .. ':threads'
  for _, name in ipairs(call('EXISTS', unpack(rare)) > 0 and rare or NONE) do
    names[#names + 1] = name
  end
  for _, thread in ipairs(with_threads and call('SMEMBERS', threads) or NONE) do
    names[#names + 1] = thread
    names[#names + 1] = thread .. ':index'
  end
  names[#names + 1] = with_threads and threads or nil
  return names
end

function Run.keep(id, program, created)
  if add(key('program', program), 'users', 1) == 1 then call('PERSIST', key('program', program)) end
  call('ZADD', key('runs'), 'NX', int(created), id)
end

-- When an archived run leaves Redis. Nil for any other run.
local function expiry(id)
  return tonumber(call('ZSCORE', key('expiring'), id) or '')
end

local function expire(run, time)
  local threads = call('SCARD', run.key .. ':threads')
  for _, name in ipairs(remains(run, threads > 0 and threads <= MOST_THREADS)) do
    call('PEXPIRE', name, int(time + GRACE - now))
  end
  local program = key('program', Run.field(run, 'program'))
  -- An earlier run of it outlasts this one if `retention` has been shortened since.
  local needed = math.max(num(call('HGET', program, 'needed')), time + GRACE)
  call('HSET', program, 'needed', int(needed))
  if add(program, 'users', -1) == 0 then call('PEXPIRE', program, int(needed - now)) end
  call('ZADD', key('expiring'), int(time), run.id)
end

local function cancel_expiry(run)
  call('ZREM', key('evictable'), run.id)
  if (expiry(run.id) or NEVER) == NEVER then return end
  Run.keep(run.id, Run.field(run, 'program'), Run.field(run, 'created'))
  local threads_expire = call('PTTL', run.key .. ':threads') > 0
  for _, name in ipairs(remains(run, threads_expire)) do call('PERSIST', name) end
end

-- An idempotency key outlasts its run, so it takes in enough of the fingerprint to tell a repeat
-- from a conflict. The arguments after the run are options of SET.
local function keep_key(run, ...)
  local name, fingerprint = unpack(call('HMGET', run.key, 'idempotency', 'fingerprint'))
  if not name or (Run.with_key(name) or run.id) ~= run.id then return end
  call('SET', name, run.id .. ' ' .. string.sub(fingerprint, 1, 16), ...)
end

-- The ID of the run that has an idempotency key, and the beginning of its fingerprint.
function Run.with_key(name)
  local id, fingerprint = string.match(call('GET', name) or '', '^(%x+) ?(.*)$')
  if fingerprint == '' then fingerprint = call('HGET', key('run', id), 'fingerprint') end
  if fingerprint then return id, fingerprint end
end

-- Makes an ended run ready to start again. What it has spent stays spent.
function Run.revive(run)
  cancel_expiry(run)
  keep_key(run)
  call('ZREM', key('unarchived'), run.id)
  call('ZREM', key('expiring'), run.id)
  call('SREM', key('releasing'), run.id)
  -- The retry may reach these long after they would expire.
  for _, id in ipairs(req.resumes or NONE) do
    if expiry(id) then
      cancel_expiry(Run.get(id))
      call('ZADD', key('expiring'), int(NEVER), id)
    end
    call('SADD', run.key .. ':children', id)
  end
  call('UNLINK', run.key .. ':done')
  -- Another strand may call it this time, and the run's own leaves no `caller`.
  call('HDEL', run.key, 'ended', 'result', 'failure', 'aborted', 'deadline', 'caller')
  if run.lineage then call('SREM', key('run', Run.ancestors(run)[1][1], 'children'), run.id) end
end

-- And to start from its first step.
function Run.reset(run)
  call('UNLINK', run.key .. ':choices', run.key .. ':scope:')
  call('HDEL', run.key, 'started', 'steps', 'notices', 'tolerated', 'overdrawn')
end

-- Records which database holds the history, unless one is recorded, and returns that record.
function Op.name_history()
  call('HSETNX', key('history'), 'id', req.id)
  call('HSETNX', key('history'), 'place', req.place)
  return { recorded = call('HMGET', key('history'), 'id', 'place') }
end

-- Lends ended runs to a keeper, to copy to history.
function Op.borrow()
  local ids, term = up_to(key('unarchived'), now, req.most), now + req.lease
  for _, id in ipairs(ids) do call('ZADD', key('unarchived'), int(term), id) end
  return { ids = ids, term = term }
end

function Op.give_back()
  for _, id in ipairs(req.ids) do call('ZADD', key('unarchived'), 'XX', int(req.since), id) end
end

local function is_awaited(child)
  local top = Run.ancestors(child)[1][1]
  return call('SISMEMBER', key('run', top, 'children'), child.id) == 1
end

function Op.archived()
  for _, id in ipairs(req.ids) do
    -- Otherwise it has been retried since it was lent, and the copy is out of date.
    local lent = num(call('ZSCORE', key('unarchived'), id)) >= req.term
    local run = lent and call('ZREM', key('unarchived'), id) == 1 and Run.get(id)
    if run then Live.remove(run) end
    if run and run.lineage and is_awaited(run) then
      call('ZADD', key('expiring'), int(NEVER), id)
    elseif run then
      expire(run, now + req.retention)
      call('ZADD', key('evictable'), int(now), id)
      keep_key(run, 'PX', int(math.max(req.key_retention, req.retention)))
      if call('EXISTS', run.key .. ':children') == 1 then call('SADD', key('releasing'), id) end
    end
  end
end

-- Lets go of the children that a retry kept and never reached, a batch at a time.
function Op.release_children()
  local top = call('SRANDMEMBER', key('releasing'))
  if not top then return { more = false } end
  local children, time = key('run', top, 'children'), expiry(top) or now
  for _, id in ipairs(call('SPOP', children, req.most)) do
    local child = expiry(id) == NEVER and Run.get(id)
    if child then expire(child, time) end
  end
  if call('EXISTS', children) == 0 then call('SREM', key('releasing'), top) end
  return { more = true }
end

function Run.forget(ids)
  for _, index in ipairs(#ids > 0 and { 'runs', 'expiring', 'evictable' } or NONE) do
    call('ZREM', key(index), unpack(ids))
  end
end

-- Stops at a run that has too many threads for one call, which then stays on the lists.
local function remove(ids)
  local room = MOST_THREADS
  for i, id in ipairs(ids) do
    local run = { key = key('run', id) }
    call('UNLINK', unpack(remains(run)))
    local threads = call('SPOP', run.key .. ':threads', room)
    for _, thread in ipairs(threads) do call('UNLINK', thread, thread .. ':index') end
    room = room - #threads
    if room == 0 then
      Run.forget({ unpack(ids, 1, i - 1) })
      return { more = true }
    end
  end
  Run.forget(ids)
  return { more = #ids == req.most }
end

function Op.forget_expired()
  return remove(up_to(key('expiring'), now - 1, req.most))
end

-- Makes room, by ending the stay of the runs that were archived first.
function Op.evict()
  return remove(call('ZRANGE', key('evictable'), 0, req.most - 1))
end

-- Each restore changes the run's token. So a client that has stalled cannot put back a snapshot
-- from before another's retry, and have the steps of that retry run again.
function Op.begin_restore()
  if Run.get(req.run) then return end
  call('SET', key('restoring', req.run), req.token, 'NX', 'PX', HOUR)
  return { token = call('GET', key('restoring', req.run)) }
end

-- The run is back once it has been given its `program`, with the last of its keys.
function Op.restore()
  local is_current = call('GET', key('restoring', req.run)) == req.token and not Run.get(req.run)
  for _, staged in pairs(req.staged) do
    is_current = is_current and call('EXISTS', staged) == 1
  end
  if not is_current then
    for _, staged in pairs(req.staged) do call('UNLINK', staged) end
    return
  end
  for name, staged in pairs(req.staged) do
    call('RENAME', staged, name)
    call('PERSIST', name)
  end
  -- So that keepers leave these alone for now, and remove them if the rest never comes.
  call('ZREM', key('evictable'), req.run)
  call('ZADD', key('expiring'), int(now + HOUR), req.run)
  if not req.program then return end
  call('SET', key('restoring', req.run), req.next_token, 'PX', HOUR)
  local run = Run.get(req.run)
  local program = Run.field(run, 'program')
  call('HSETNX', key('program', program), 'text', req.program)
  Run.keep(run.id, program, Run.field(run, 'created'))
  expire(run, now + HOUR)
end
