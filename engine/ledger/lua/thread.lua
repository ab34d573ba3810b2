-- Graphs' threads. A step's own lasts as long as its run. A named one cannot expire while a step
-- is in its line, and has its own retention after that. A fork and its children never touch a named
-- thread. They share copies, which last as long as the fork:
--
--   thread:fork:R         hash    by name, what each copy is made from; the field '' marks the fork
--   thread:fork:R:[NAME]  hash    a copy; beside it :index and :line
--   thread:fork:R:N       hash    a thread that it borrows from the run that it was forked from

local function in_fork(run)
  local outermost = Run.ancestors(run)[1]
  return call('EXISTS', key('thread', 'fork', outermost and outermost[1] or run.id)) == 1
end

function Thread.join(strand, thread)
  -- A run joins its first step's line as it begins, when only the named thread is known.
  if not thread.fork and in_fork(strand.run) then return end
  if strand.thread and strand.thread.key == thread.key then return end
  Thread.leave(strand)
  change(strand, { thread = thread })
  call('PERSIST', thread.home)
  call('PERSIST', thread.home .. ':index')
  Line.join(strand, thread)
end

function Thread.leave(strand)
  local thread = strand.thread
  if not thread then return end
  change(strand, { thread = false })
  Line.leave(strand, thread)
  if not thread.fork and call('EXISTS', thread.key) == 0 then
    call('PEXPIRE', thread.home, int(thread.retention))
    call('PEXPIRE', thread.home .. ':index', int(thread.retention))
  end
end

-- `about` leads from the step's task ID to its checkpoints, wherever they are.
function Op.open_thread()
  local strand = Strand.held()
  if not strand then return { stale = true } end
  call('HSET', req.own, 'about', req.about)
  call('SADD', strand.run.key .. ':threads', req.own)
  if not req.named then
    Thread.leave(strand)
    return { admitted = true }
  end
  if req.named.fork then call('SADD', key('run', req.named.fork, 'threads'), req.named.home) end
  Thread.join(strand, req.named)
  return { admitted = Line.admits(strand, req.named) }
end

function Op.fork()
  if Run.is_erased(req.run.fields.fork_of) then return { erased = true } end
  if Run.is_too_late(req.run) then return { too_late = true } end
  local origins = key('thread', 'fork', req.run.id)
  call('HSET', origins, '', 1)
  for name, origin in pairs(req.origins) do call('HSET', origins, name, origin) end
  call('SADD', key('run', req.run.id, 'threads'), origins)
  for _, home in ipairs(req.borrowed) do
    call('SADD', key('run', req.run.id, 'threads'), home)
    call('PERSIST', home)
    call('PERSIST', home .. ':index')
  end
  return Op.submit()
end

function Op.checkpoint()
  if req.holder and not Strand.held() then return { stale = true } end
  for command, fields in pairs({ HSET = req.fields, HSETNX = req.unless_set }) do
    for field, value in pairs(fields) do
      call(command, req.home, field, value)
      call('ZADD', req.home .. ':index', 0, field)
    end
  end
  for _, field in ipairs(req.remove) do
    call('HDEL', req.home, field)
    call('ZREM', req.home .. ':index', field)
  end
end

function Op.chain()
  local fields, field = {}, req.field
  while #fields < req.most do
    local text = call('HGET', req.home, field)
    if not text then break end
    fields[#fields + 1] = { field, text }
    field = string.match(text, '^[^ ]*')
  end
  return { fields = fields }
end

function Op.delete_thread()
  if call('EXISTS', req.thread.key) == 1 then return end
  return { deleted = call('UNLINK', req.thread.home, req.thread.home .. ':index') > 0 }
end
