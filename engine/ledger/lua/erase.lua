-- Erasing runs. `engine/archive/eraser.py` takes these steps in order, and any may be repeated.

-- In place of a run's token in `restoring:R`. It refuses every restore, retry and fork, and stays a
-- while after the erasure for the clients that had begun one.
local ERASED, MARKED_FOR = 'erased', 10 * MINUTE

function Run.is_erased(id)
  return call('GET', key('restoring', id)) == ERASED
end

-- `req.run` is the run as the caller found it. With `req.aged`, it is left if it has ended again
-- since, or if another keeper has it.
function Op.begin_erasure()
  local id, home = req.run.id, key('erasure', req.run.id)
  local run, has_begun = Run.get(id), call('EXISTS', home) == 1
  if run and not run.ended then return { going = true } end
  if req.aged and (has_begun or (run and num(run.ended) > req.run.ended)) then return end
  if not has_begun then
    req.run.ended = run and num(run.ended) or req.run.ended
    set({ key = home }, req.run)
  end
  call('HDEL', home, 'error')
  call('SET', key('restoring', id), ERASED)
  call('ZADD', key('erasing'), int(now + req.lease), id)
  return { begun = true }
end

function Op.renew_erasures()
  for _, id in ipairs(req.ids) do
    if call('ZSCORE', key('erasing'), id) then
      call('ZADD', key('erasing'), int(now + req.lease), id)
      if req.error then call('HSET', key('erasure', id), 'error', req.error) end
    end
  end
end

function Op.take_erasures()
  req.ids = up_to(key('erasing'), now, req.most)
  Op.renew_erasures()
  return { ids = req.ids }
end

function Op.end_erasures()
  for _, id in ipairs(req.ids) do
    call('PEXPIRE', key('restoring', id), MARKED_FOR)
    call('ZREM', key('erasing'), id)
    call('UNLINK', key('erasure', id))
  end
end

-- A page of the runs below these that history has yet to be given.
function Op.uncopied_children()
  local cursor, flat = unpack(call('ZSCAN', key('unarchived'), req.cursor, 'COUNT', req.most))
  local ids = {}
  for i = 1, #flat, 2 do
    local run = Run.get(flat[i])
    local top = run and Run.ancestors(run)[1]
    if top and req.runs[top[1]] then ids[#ids + 1] = run.id end
  end
  return { ids = ids, cursor = cursor }
end

-- Takes a run out of its idempotency key and its schedule's list.
function Op.erase_names()
  -- Or a keeper that is copying the run would set the key again.
  call('HDEL', key('run', req.run), 'idempotency')
  if req.key and string.match(call('GET', req.key) or '', '^%x+') == req.run then
    call('UNLINK', req.key)
  end
  for _, entry in ipairs(call('LRANGE', key('fired', req.workflow), 0, -1)) do
    if string.match(entry, '^%x+') == req.run then call('LREM', key('fired', req.workflow), 0, entry) end
  end
end

function Op.erase_changes()
  local entries = call('XRANGE', key('changes'), req.start, req.to, 'COUNT', req.most)
  for _, entry in ipairs(entries) do
    if req.runs[entry[2][2]] then
      call('XDEL', key('changes'), entry[1])
      call('XDEL', key('changes', 'copy'), entry[1])
      -- A keeper that has read it adds it to an outbox only if it is the first to acknowledge it.
      for _, group in ipairs(req.groups) do redis.pcall('XACK', key('changes'), group, entry[1]) end
    end
  end
  return { last = #entries == req.most and entries[#entries][1] or nil }
end

function Op.erase_deliveries()
  local entries = outbox(req.hook, 'entries')
  local cursor, flat = unpack(call('HSCAN', entries, req.cursor, 'COUNT', req.most))
  for i = 1, #flat, 2 do
    if req.runs[string.match(flat[i + 1], '"run": "(%x*)"')] then
      call('ZREM', outbox(req.hook, 'due'), flat[i])
      call('HDEL', entries, flat[i])
    end
  end
  return { cursor = cursor }
end

function Op.erase_cached()
  local flat = call('ZPOPMIN', key('cached', req.run), req.most)
  for i = 1, #flat, 2 do call('UNLINK', flat[i]) end
  return { more = #flat == 2 * req.most }
end

-- Each is a caller and the nonce of its reply, which is left if a later one has taken its place.
function Op.erase_replies()
  for caller, nonce in pairs(req.replies) do
    local slot = key('reply', caller)
    if call('GETRANGE', slot, 0, #nonce - 1) == nonce then call('UNLINK', slot) end
  end
end

-- As archiving does, it ends these runs' hold on their programs, which it names.
function Op.release_runs()
  local digests = {}
  for _, id in ipairs(req.ids) do
    local run = Run.get(id)
    digests[#digests + 1] = run and Run.field(run, 'program')
    if run and (expiry(id) or NEVER) == NEVER then
      local program = key('program', digests[#digests])
      if add(program, 'users', -1) == 0 then
        call('PEXPIRE', program, int(num(call('HGET', program, 'needed')) - now))
      end
      call('ZADD', key('expiring'), int(now + HOUR), id)
    end
    if not Run.is_erased(id) then call('SET', key('restoring', id), ERASED, 'PX', MARKED_FOR) end
    Live.remove(run or { id = id })
    call('ZREM', key('unarchived'), id)
    call('SREM', key('releasing'), id)
    call('ZREM', key('attention'), id)
    call('UNLINK', key('run', id, 'children'))
  end
  return { programs = digests }
end

-- `req.programs` has the `needed` of each. That moves on whenever a run of it is archived.
function Op.erase_programs()
  for digest, needed in pairs(req.programs) do
    local found = call('HMGET', key('program', digest), 'users', 'needed')
    if num(found[1]) == 0 and found[2] == needed then call('UNLINK', key('program', digest)) end
  end
end

function Op.erase_runs()
  return remove(req.ids)
end
