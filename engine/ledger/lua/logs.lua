-- What steps log and print. An entry's ID is the number of its line, so a gap shows what was cut.

local MOST_LOG_BYTES = 2 * 2 ^ 20

local function trim_logs(run, logs, size)
  while size > MOST_LOG_BYTES do
    local freed, oldest = 0, call('XRANGE', logs, '-', '+', 'COUNT', #req.lines)
    if #oldest == 0 then return end
    for _, entry in ipairs(oldest) do freed = freed + #entry[2][2] + #entry[2][4] end
    call('XTRIM', logs, 'MAXLEN', int(call('XLEN', logs) - #oldest))
    size = add(run.key, 'log_bytes', -freed)
  end
end

local function append_logs(run, step)
  local logs, size = run.key .. ':logs', 0
  local last = add(run.key, 'log_lines', #req.lines) - #req.lines
  for i, line in ipairs(req.lines) do
    call('XADD', logs, int(last + i) .. '-0', 'step', step, 'line', line)
    size = size + #step + #line
  end
  trim_logs(run, logs, add(run.key, 'log_bytes', size))
end

-- It takes no fence, since an attempt that has been cut off is one whose logs are wanted. But a run
-- that has ended takes no more, as its snapshot may have been made.
function Op.log()
  local run = Run.get(req.run)
  if not run or run.ended then return end
  append_logs(run, req.step)
  for _, above in ipairs(Run.ancestors(run)) do
    append_logs(Run.get(above[1]), above[2] .. req.step)
  end
end
