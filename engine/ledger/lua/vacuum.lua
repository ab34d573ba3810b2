-- Deleting leaves bytes behind in what must be rewritten whole: SQLite's file, the append-only file,
-- and the stream of changes, where XDEL only marks an entry. A keeper does so for a large one. Until
-- then the hash `vacuum:WHAT` says when that is `due`, and counts the `erasures`.

function Op.plan_vacuum()
  local plan = key('vacuum', req.what)
  local due = tonumber(call('HGET', plan, 'due')) or math.huge
  call('HSET', plan, 'due', int(math.min(due, now + req.delay)))
  add(plan, 'erasures', 1)
end

function Op.take_vacuum()
  local plan = key('vacuum', req.what)
  if (tonumber(call('HGET', plan, 'due')) or math.huge) > now then return end
  call('HSET', plan, 'due', int(now + req.lease))
  return { erasures = call('HGET', plan, 'erasures') }
end

function Op.end_vacuum()
  local plan = key('vacuum', req.what)
  if call('HGET', plan, 'erasures') == req.erasures then call('UNLINK', plan) end
end

-- So many unacknowledged changes can be moved in one call.
local MOST_PENDING = 2000

-- The copy takes the stream's place, and each consumer goes on from where it was.
local function replace_changes(stream, copy)
  local groups, pending = call('XINFO', 'GROUPS', stream), 0
  for i, flat in ipairs(groups) do
    groups[i] = named(flat)
    pending = pending + groups[i].pending
  end
  if pending > MOST_PENDING then
    call('UNLINK', copy)
    return { pending = pending }
  end
  call('XGROUP', 'CREATE', copy, 'none', '0', 'MKSTREAM') -- In case it is empty.
  call('XGROUP', 'DESTROY', copy, 'none')
  -- fakeredis lacks this command.
  redis.pcall('XSETID', copy, named(call('XINFO', 'STREAM', stream))['last-generated-id'])
  for _, group in ipairs(groups) do
    call('XGROUP', 'CREATE', copy, group.name, group['last-delivered-id'])
    for _, one in ipairs(call('XPENDING', stream, group.name, '-', '+', MOST_PENDING)) do
      call('XCLAIM', copy, group.name, one[2], 0, one[1], 'IDLE', int(one[3]),
        'RETRYCOUNT', int(one[4]), 'FORCE', 'JUSTID')
    end
  end
  call('UNLINK', stream)
  call('RENAME', copy, stream)
  call('PERSIST', stream)
  return { done = true }
end

-- Copies one more page of the stream.
function Op.copy_changes()
  local stream, copy = key('changes'), key('changes', 'copy')
  if req.afresh or call('EXISTS', stream) == 0 then call('UNLINK', copy) end
  if call('EXISTS', stream) == 0 then return { done = true } end
  local last = call('XREVRANGE', copy, '+', '-', 'COUNT', 1)[1]
  local entries = call('XRANGE', stream, last and '(' .. last[1] or '-', '+', 'COUNT', req.most)
  for _, entry in ipairs(entries) do call('XADD', copy, entry[1], unpack(entry[2])) end
  if #entries < req.most then return replace_changes(stream, copy) end
  call('PEXPIRE', copy, MINUTE)
end

-- Unlike a long one, a short stream is rewritten even when Redis is full.
function Op.rewrite_short_changes()
  local length = call('XLEN', key('changes'))
  req.afresh = true
  return length < req.most and Op.copy_changes().done and {} or { length = length }
end
