-- Questions. A strand waits until all that it asked are answered or its timer fires, and then
-- takes the same position again. Each question shows on its run and on that run's ancestors.

-- Each run that sees this one's questions: its key, and what its paths put before them.
local function views(run)
  local all = { { run.key, '' } }
  for _, above in ipairs(Run.ancestors(run)) do all[#all + 1] = { key('run', above[1]), above[2] } end
  return all
end

local function close(strand, path, status, answer)
  for _, view in ipairs(views(strand.run)) do call('HDEL', view[1] .. ':questions', view[2] .. path) end
  if answer then call('HSET', strand.run.key .. ':answers', 'given:' .. path, answer) end
  Run.emit(strand.run, 'question', path, strand.attempt, status, '{}')
end

-- Returns the answer that came early under one of its names, if any did.
local function open(strand, question, time)
  local run, early = strand.run, nil
  call('HDEL', run.key .. ':answers', 'given:' .. question.path)
  local text = cjson.encode({ run = run.id, strand = strand.id, path = question.path,
    names = question.names, data = question.data, asked = now, closes = time or nil })
  for _, view in ipairs(views(run)) do
    local path = view[2] .. question.path
    call('HSET', view[1] .. ':questions', path, text)
    for _, name in ipairs({ path, unpack(question.names) }) do
      call('HSET', view[1] .. ':answers', 'asked:' .. name, path)
      if not early then
        early = call('HGET', view[1] .. ':early', name)
        call('HDEL', view[1] .. ':early', name)
      end
    end
  end
  Run.emit(run, 'question', question.path, strand.attempt, 'open', question.data)
  return early
end

function Question.ask(strand, questions, time)
  local unanswered = {}
  for _, question in ipairs(questions) do
    local early = open(strand, question, time)
    if early then close(strand, question.path, 'answered', early) end
    unanswered[question.path] = not early or nil
  end
  if not next(unanswered) then return Strand.due(strand, nil, own) end
  Strand.wait(strand, 'question', time)
  change(strand, { questions = unanswered })
  local outermost = Run.ancestors(strand.run)[1]
  Run.announce(outermost and Run.get(outermost[1]) or strand.run, 'waiting')
end

function Question.withdraw(strand)
  for path in pairs(strand.questions) do close(strand, path, 'closed') end
  change(strand, { questions = false })
end

function Op.answer()
  local text = call('HGET', key('run', req.run, 'questions'), req.path)
  local question = text and cjson.decode(text)
  if not question or now >= (question.closes or math.huge) then return end
  local strand = Strand.get(Run.get(question.run), question.strand)
  close(strand, question.path, 'answered', req.answer)
  strand.questions[question.path], changed[strand] = nil, true
  if not next(strand.questions) then Strand.due(strand) end
  return { counted = true }
end

function Op.answer_early()
  local run = Run.get(req.run)
  if run and call('HEXISTS', run.key .. ':answers', 'asked:' .. req.name) == 1 then
    return { asked = true }
  end
  if not run or run.ended then return { ended = true } end
  return { counted = call('HSETNX', run.key .. ':early', req.name, req.answer) == 1 }
end
