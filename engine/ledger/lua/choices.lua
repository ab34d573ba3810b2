-- The calls that one outermost plan has chosen, in order, each as a digest of skill and arguments.

-- Whether the list ends with a cycle that has gone round `repeats` times and is starting again.
local function loops(calls, repeats)
  for period = 1, math.floor((#calls - 1) / repeats) do
    local i, first = #calls, #calls - (repeats - 1) * period
    while i >= first and calls[i] == calls[i - period] do i = i - 1 end
    if i < first then return true end
  end
  return false
end

function Op.choose()
  if not Strand.held() then return { stale = true } end
  local choices = key('run', req.owner, 'choices')
  -- Another attempt of a call is not another choice.
  if call('HEXISTS', choices, req.call) == 1 then return {} end
  local earlier = call('HGET', choices, 'plan:' .. req.plan)
  local calls = earlier and cjson.decode(earlier) or {}
  calls[#calls + 1] = req.digest
  if #calls > req.calls then return { refused = 'calls' } end
  if loops(calls, req.repeats) then return { refused = 'repeats' } end
  call('HSET', choices, 'plan:' .. req.plan, cjson.encode(calls), req.call, 1)
end
