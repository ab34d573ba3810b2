-- Webhooks' outboxes. An entry is the time when it came, a space, and a change's fields.

local function outbox(name, part)
  return key('webhook', name, part)
end

local function group_of(name)
  return 'stretto.webhook.' .. name
end

-- Of the keepers that have read a change, only the first to acknowledge it adds it.
function Op.outbox_add()
  local enabled = call('GET', outbox(req.hook, 'disabled')) ~= req.address
  for _, entry in ipairs(req.changes) do
    local id, fields = entry[1], entry[2]
    if call('XACK', key('changes'), group_of(req.hook), id) == 1 and fields and enabled then
      call('HSET', outbox(req.hook, 'entries'), id, int(now) .. ' ' .. fields)
      call('ZADD', outbox(req.hook, 'due'), int(now), id)
    end
  end
end

function Op.outbox_take()
  local due, entries, taken = outbox(req.hook, 'due'), outbox(req.hook, 'entries'), {}
  if call('SADD', key('webhooks'), req.hook) == 1 then
    call('PERSIST', due)
    call('PERSIST', entries)
  end
  local paused = call('EXISTS', outbox(req.hook, 'paused')) == 1
  for _, id in ipairs((paused or req.most == 0) and NONE or up_to(due, now, req.most)) do
    local since, fields = string.match(call('HGET', entries, id), '^(%d+) (.*)$')
    call('ZADD', due, int(now + req.lease), id)
    taken[#taken + 1] = { id, fields, now - tonumber(since) }
  end
  return { taken = taken }
end

function Op.outbox_defer()
  call('ZADD', outbox(req.hook, 'due'), 'XX', int(now + req.delay), req.id)
end

function Op.outbox_remove()
  call('ZREM', outbox(req.hook, 'due'), req.id)
  call('HDEL', outbox(req.hook, 'entries'), req.id)
end

function Op.outbox_pause()
  local paused = outbox(req.hook, 'paused')
  if call('PTTL', paused) < req.delay then call('SET', paused, '1', 'PX', int(req.delay)) end
end

function Op.outbox_disable()
  local disabled = outbox(req.hook, 'disabled')
  local before = call('GET', disabled)
  call('UNLINK', outbox(req.hook, 'due'), outbox(req.hook, 'entries'))
  call('SET', disabled, req.address)
  return { changed = before ~= req.address }
end

function Op.outbox_retire()
  for _, name in ipairs(call('SMEMBERS', key('webhooks'))) do
    if not req.but[name] then
      call('SREM', key('webhooks'), name)
      call('PEXPIRE', outbox(name, 'due'), int(req.keep_for))
      call('PEXPIRE', outbox(name, 'entries'), int(req.keep_for))
    end
  end
end

-- What XINFO gives, as a table.
local function named(flat)
  local fields = {}
  for i = 1, #flat, 2 do fields[flat[i]] = flat[i + 1] end
  return fields
end

-- By consumer group, how many changes it has not acknowledged, counting up to `most` unread ones.
local function uncollected(most)
  local counts = {}
  if call('EXISTS', key('changes')) == 0 then return counts end
  for _, flat in ipairs(call('XINFO', 'GROUPS', key('changes'))) do
    local group = named(flat)
    local after = '(' .. group['last-delivered-id']
    counts[group.name] = group.pending + #call('XRANGE', key('changes'), after, '+', 'COUNT', most)
  end
  return counts
end

-- The deliveries that are due, and the changes that no keeper has looked at yet.
function Outbox.overdue(most)
  local names, count = call('SMEMBERS', key('webhooks')), 0
  local unseen = #names > 0 and uncollected(most)
  for _, name in ipairs(names) do
    count = count + (unseen[group_of(name)] or 0)
    if call('EXISTS', outbox(name, 'paused')) == 0 then
      count = count + call('ZCOUNT', outbox(name, 'due'), '-inf', int(now))
    end
  end
  return count
end
