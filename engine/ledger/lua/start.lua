-- How a run begins: it is created, waits for its time and then for its turn, and falls due.

function Run.begin(root, list)
  local run, start = root.run, root.start or NONE
  if start.time then
    call('ZADD', key('deadlines'), int(now + start.time), run.id)
    set(run, { deadline = math.min(now + start.time, tonumber(Run.field(run, 'deadline')) or 2^53) })
  end
  -- Here and not in the step, so that a thread takes runs in the order they were submitted.
  if start.thread then Thread.join(root, start.thread) end
  change(root, { start = false })
  Strand.due(root, nil, list)
end

function Run.enter(root, list)
  local turn = root.turn
  if not turn then return Run.begin(root, list) end
  Line.wait(root, turn)
  Line.join(root, turn)
  if not turn.replace then return end
  local members = Line.members(turn)
  -- Newest first, so that the room which one leaves does not start another that must go.
  for i = #members - turn.max, 1, -1 do Run.cancel(Strand.of(members[i]).run) end
end

function Run.create(spec, list)
  local run = { key = key('run', spec.id), id = spec.id }
  if spec.again then
    Run.revive(Run.get(spec.id))
    for _, field in ipairs(spec.ask_again) do call('HDEL', run.key .. ':answers', field) end
  else
    spec.fields.created = now
    Run.keep(spec.id, spec.fields.program)
  end
  runs[spec.id], spec.fields.status = run, 'queued'
  if spec.memo then
    call('RENAME', spec.memo, run.key .. ':memo')
    call('PERSIST', run.key .. ':memo')
    spec.fields.replays = 1
  end
  for at, steps in pairs(spec.plans or NONE) do call('HSET', run.key .. ':plans', at, steps) end
  set(run, spec.fields)
  Run.emit(run, 'run', '', 0, 'queued', spec.about or '{}', 'inputs', spec.inputs)
  local root = Strand.new(run, '', spec.target)
  Scope.write(root, spec.cells)
  change(root, { start = spec.start, turn = spec.turn })
  local at = spec.at or now + (spec.delay or 0)
  if at > now then Strand.wait(root, 'start', at) else Run.enter(root, list) end
end

function Op.submit()
  if req.catalog and req.catalog ~= call('HGET', key('catalog'), 'version') then
    return { outdated = true }
  end
  local spec = req.run
  if req.firing and not Schedule.fire(req.firing, spec.id) then return { id = '' } end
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

-- `again` is the header that the caller read, so of two callers only one succeeds.
function Op.retry()
  local run = Run.get(req.run.id)
  if not (run and run.ended and Run.field(run, 'header') == req.run.again) then return end
  Run.create(req.run)
  return { retried = true }
end
