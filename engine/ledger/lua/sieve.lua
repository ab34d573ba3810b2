-- A search among the runs in Redis. Sifting them here spares sending them all. It may pass too
-- many, so the caller checks again.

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

-- Goes down an index, until it has seen `most` runs or `wanted` have passed. It then returns where.
local function pass_over(index, latest, earliest, fields, passed)
  -- Runs of the millisecond at which the last call stopped come again, and must not fill this one.
  local again = call('ZCOUNT', index, latest, latest)
  local entries = call('ZREVRANGEBYSCORE', index, latest, earliest, 'LIMIT', 0, again + req.most)
  local has_keys, enough = index == key('live', 'keys'), again + req.wanted
  local function id_of(entry) return has_keys and entry:match('^%S+') or entry end
  local function place(entry) return { num(call('ZSCORE', index, entry)), id_of(entry) } end
  for i, entry in ipairs(entries) do
    local may_fit = not has_keys or has_key_part(entry:sub(entry:find(' ', 1, true) + 1))
    if may_fit and passes(id_of(entry), fields) then passed[#passed + 1] = place(entry) end
    if #passed >= enough or i == again + req.most then return place(entry) end
  end
end

local function sift_live(fields, passed)
  Live.list_older_runs()
  local filed, latest = Live.filed_until(), tonumber(req.latest) or math.huge
  local unfiled = int(math.max(filed + 1, num(req.since)))
  return pass_over(key('live'), req.latest, unfiled, fields, passed)
    or pass_over(Live.index_for(req), int(math.min(filed, latest)), req.since, fields, passed)
end

function Op.sift()
  local fields, passed = { 'created' }, {}
  for field in pairs(req.among) do fields[#fields + 1] = field end
  fields[#fields + 1] = #req.labels > 0 and 'labels' or nil
  fields[#fields + 1] = req.key_part ~= '' and 'name' or nil
  if req.index == 'live' then return { passed = passed, last = sift_live(fields, passed) } end
  return { passed = passed, last = pass_over(key(req.index), req.latest, req.since, fields, passed) }
end
