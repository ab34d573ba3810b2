-- Graphs' threads. A step's own lasts as long as its run. A named one cannot expire while a step
-- is in its line, and has its own retention after that.

function Thread.join(strand, thread)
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
  if call('EXISTS', thread.key) == 0 then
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
  if not req.named then return { admitted = true } end
  Thread.join(strand, req.named)
  return { admitted = Line.admits(strand, req.named) }
end

function Op.checkpoint()
  if req.holder and not Strand.held() then return { stale = true } end
  for command, fields in pairs({ HSET = req.fields, HSETNX = req.unless_set }) do
    for field, value in pairs(fields) do
      call(command, req.home, field, value)
      call('ZADD', req.home .. ':index', 0, field)
    end
  end
end
