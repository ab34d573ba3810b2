-- A search among the runs in Redis, which have no index but that by time. Sifting them here
-- spares sending them all. It may pass too many, so the caller checks again.

local function has_key_part(name)
  -- Only the caller knows the cases of letters outside ASCII.
  return name:lower():find(req.key_part, 1, true) or name:find('[\128-\255]')
end

local function is_waiting(id)
  local root = call('HGET', key('run', id, 'strands'), '')
  return root and root:find('"state":"waiting"', 1, true)
end

local function passes(id, fields)
  local values = call('HMGET', key('run', id), unpack(fields))
  if not values[1] then return req.index == 'attention' end -- It has left Redis, so history will tell.
  for i = 2, #fields do
    local field, value = fields[i], values[i] or ''
    if field == 'labels' then
      for _, label in ipairs(req.labels) do
        if not value:find(label, 1, true) then return false end
      end
    elseif field == 'name' then
      if not has_key_part(value) then return false end
    elseif not req.among[field][value] then
      return false
    end
  end
  return not (req.awake and is_waiting(id))
end

-- The first format had no list of live runs.
local function list_older_runs()
  local function count(index) return call('ZCARD', key(index)) end
  if count('live') >= count('runs') - count('expiring') then return end
  call('ZDIFFSTORE', key('live'), 2, key('runs'), key('expiring'))
end

-- Goes down an index of runs, until it has seen `most` or `wanted` have passed.
function Op.sift()
  if req.index == 'live' then list_older_runs() end
  local index, fields = key(req.index), { 'created' }
  for field in pairs(req.among) do fields[#fields + 1] = field end
  fields[#fields + 1] = #req.labels > 0 and 'labels' or nil
  fields[#fields + 1] = req.key_part ~= '' and 'name' or nil
  local function place(id) return { num(call('ZSCORE', index, id)), id } end

  -- Runs of the millisecond at which the last call stopped come again, and must not fill this one.
  local again = call('ZCOUNT', index, req.latest, req.latest)
  local ids = call('ZREVRANGEBYSCORE', index, req.latest, req.since, 'LIMIT', 0, again + req.most)
  local passed = {}
  for i, id in ipairs(ids) do
    passed[#passed + 1] = passes(id, fields) and place(id) or nil
    if #passed == again + req.wanted or i == again + req.most then
      return { passed = passed, last = place(id) }
    end
  end
  return { passed = passed }
end
