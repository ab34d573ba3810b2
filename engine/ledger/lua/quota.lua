-- Budgets. An account is a run's hash or a tenant's window. Per unit it has what is spent, and
-- under UNIT_held what running calls have reserved. Calls wait at the gate of its `name`.

local UNITS = { 'tokens', 'usd' }

local function resolve(accounts)
  for _, account in ipairs(accounts) do
    account.key = key(account.name)
    if account.window then account.key = key(account.name, int(math.floor(now / account.window))) end
  end
  return accounts
end

local function post(account, field, amount)
  if amount == 0 then return end
  add(account.key, field, amount)
  if account.window then call('PEXPIRE', account.key, int(2 * account.window)) end
end

-- What the calls around this one have reserved. Waiting for that would be waiting for itself.
local function around(strand, unit)
  local total = 0
  for _, hold in ipairs(Hold.all(strand)) do
    if hold.kind == 'budget' and req.around[hold.id] then total = total + hold.left[unit] end
  end
  return total
end

function Op.reserve()
  local strand = Strand.held()
  if not strand then return { stale = true } end
  local blocked
  for i, account in ipairs(resolve(req.accounts)) do
    for _, unit in ipairs(account.limit and UNITS or {}) do
      local limit, wanted = account.limit[unit], req.estimate[unit]
      if limit then
        Gate.arrive(account.name, strand)
        local usage = call('HMGET', account.key, unit, unit .. '_held')
        local spent, held = num(usage[1]), num(usage[2])
        if spent + around(strand, unit) + wanted > limit then
          return { refused = i - 1, unit = unit, spent = int(spent) }
        end
        if wanted > 0 and spent + held + wanted > limit then blocked = account.name end
      end
    end
  end
  if blocked then
    -- As full as it is now, so each reservation that settles wakes one waiter.
    local gate = { key = key('gate', blocked) }
    set(gate, { capacity = math.max(1, num(call('HGET', gate.key, 'used'))) })
    Gate.use(blocked, 0)
    return { full = blocked }
  end
  if req.estimate.tokens == 0 and req.estimate.usd == 0 then return {} end
  for _, account in ipairs(req.accounts) do
    for _, unit in ipairs(UNITS) do post(account, unit .. '_held', req.estimate[unit]) end
    if account.limit then Gate.use(account.name, 1) end
  end
  Hold.take(strand, { kind = 'budget', id = req.hold, accounts = req.accounts, left = req.estimate })
  return { held = true }
end

-- Not fenced: a late attempt's money is spent all the same, unless its reservation covered it.
function Op.charge()
  local run = Run.get(req.run)
  if not run or run.ended then return end
  local strand = req.hold and Strand.held()
  local hold = strand and Hold.get(strand, req.hold)
  if req.hold and not hold then return end
  for unit, amount in pairs(req.amounts) do
    local covered = hold and math.min(amount, hold.left[unit]) or 0
    for _, account in ipairs(hold and hold.accounts or resolve(req.accounts)) do
      post(account, unit, amount)
      post(account, unit .. '_held', -covered)
    end
    if hold then
      hold.left[unit] = hold.left[unit] - covered
      hold['charged_' .. unit] = true
    end
  end
  if hold then Hold.take(strand, hold) end
end

-- An estimate stands as spent, unless the skill never started, or it ended and said what it spent.
function release.budget(hold, verdict)
  local ended = verdict == 'succeeded' or verdict == 'failed' or verdict == 'postponed'
  for _, account in ipairs(hold.accounts) do
    for _, unit in ipairs(UNITS) do
      post(account, unit .. '_held', -hold.left[unit])
      if verdict ~= 'unused' and not (ended and hold['charged_' .. unit]) then
        post(account, unit, hold.left[unit])
      end
    end
    if account.limit then Gate.use(account.name, -1) end
  end
end
