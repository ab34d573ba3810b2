-- Lookups in history. They are written here because a full Redis refuses the plain commands.

local function keep_open(token)
  call('PEXPIRE', key('lookups', token), req.patience)
  local is_new = call('ZADD', key('lookups', 'open'), int(now + req.patience), token) == 1
  call('PEXPIRE', key('lookups', 'open'), req.patience)
  return is_new
end

function Op.ask_lookup()
  call('ZREMRANGEBYSCORE', key('lookups', 'open'), '-inf', int(now))
  if not keep_open(req.token) then return end
  call('RPUSH', key('lookups'), req.token .. ' ' .. req.lookup)
  call('PEXPIRE', key('lookups'), req.patience)
end

function Op.answer_lookup()
  local reply = key('lookups', req.token)
  if not call('ZSCORE', key('lookups', 'open'), req.token) then return { closed = true } end
  if call('XLEN', reply) == req.number then call('XADD', reply, '*', 'text', req.text) end
  keep_open(req.token)
end

function Op.close_lookup()
  call('UNLINK', key('lookups', req.token))
  call('ZREM', key('lookups', 'open'), req.token)
  call('LREM', key('lookups'), 1, req.token .. ' ' .. req.lookup)
end
