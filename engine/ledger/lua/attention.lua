-- A run needs *attention* if an undo has failed, or it has long waited for code that no worker has.
-- So do the runs above it. `attention` says why, and `unsettled` keeps the reason that lasts.

-- A rolling deployment lacks code for a moment, which is no cause for alarm.
local PATIENCE = 30000

local function show(run, why)
  local before = Run.field(run, 'attention')
  if why then
    call('HSET', run.key, 'attention', why)
    call('ZADD', key('attention'), Run.field(run, 'created'), run.id)
    if not before then Run.announce(run, 'attention') end
  elseif before then
    call('HDEL', run.key, 'attention')
    call('ZREM', key('attention'), run.id)
  end
end

function Attention.undo_failed(run, why)
  for _, one in ipairs(Run.with_ancestors(run)) do
    call('HSET', one.key, 'unsettled', why)
    show(one, why)
  end
end

function Attention.clear(run)
  call('HDEL', run.key, 'unsettled')
  show(run, nil)
end

-- `why` is nil once the strand no longer lacks code.
function Attention.lacks_code(strand, why)
  local is_long = strand.lacking and now - strand.lacking >= PATIENCE
  if why or strand.lacking then change(strand, { lacking = why and (strand.lacking or now) or false }) end
  for _, one in ipairs(is_long and Run.with_ancestors(strand.run) or NONE) do
    show(one, Run.field(one, 'unsettled') or why)
  end
end
