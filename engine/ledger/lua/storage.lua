-- Cached results. Each is listed under the submitted run that made it, to be erased with that.

-- Without `req.text`, the caller stores the result itself.
function Op.cache()
  if Run.is_erased(req.family) then return { erased = true } end
  local index = key('cached', req.family)
  call('ZADD', index, int(now + req.lifetime), req.name)
  -- Or the list of a run that never ends would grow for ever.
  for _, name in ipairs(up_to(index, now - MINUTE, 2)) do call('ZREM', index, name) end
  local lifetime = req.lifetime + MINUTE
  if call('PTTL', index) < lifetime then call('PEXPIRE', index, int(lifetime)) end
  if req.text then call('SET', req.name, req.text, 'PX', int(req.lifetime)) end
end
