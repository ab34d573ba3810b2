-- Tenants take turns at a pool, within a priority. A queue is first in, first out, so a message is
-- taken as a ticket: if it is another tenant's turn, the task gets that tenant's oldest work. The
-- strand that the message was for is then *displaced*, and has the other's ticket in exchange.

local function tenants_waiting(strand)
  return key('turns', strand.queue .. '|' .. (strand.run.priority or 0))
end

local function share(strand, tenant)
  return tenants_waiting(strand) .. ':' .. tenant
end

function Turns.join(strand)
  call('ZADD', share(strand, strand.run.tenant), 'NX', int(strand.since), strand.ref)
  call('ZADD', tenants_waiting(strand), 'NX', int(now), strand.run.tenant)
end

function Turns.leave(strand)
  local own = share(strand, strand.run.tenant)
  call('ZREM', own, strand.ref)
  if call('EXISTS', own) == 0 then call('ZREM', tenants_waiting(strand), strand.run.tenant) end
  if strand.displaced then
    call('ZREM', key('displaced', strand.queue), strand.ref)
    change(strand, { displaced = false })
  end
end

function Turns.has_rival(strand)
  local tenant, second = unpack(call('ZRANGE', tenants_waiting(strand), 0, 1))
  return second or (tenant or strand.run.tenant) ~= strand.run.tenant
end

local function first(name)
  local ref = call('ZRANGE', name, 0, 0)[1]
  return ref and Strand.of(ref)
end

-- On the agenda it takes the other's place, so that it is repaired if that message is lost.
local function displace(strand, other)
  local agenda = key('due', strand.queue)
  local place = call('ZSCORE', agenda, other.ref)
  call('ZADD', agenda, place, strand.ref)
  call('ZADD', key('displaced', strand.queue), place, strand.ref)
  change(strand, { displaced = true, suspected = false })
  Turns.join(strand)
end

-- What a ticket of this pool gets. `named` is the strand that it was for, if that is still due.
function Turns.choose(pool, named)
  local displaced = first(key('displaced', pool))
  if displaced and not Run.is_takeable(displaced.run) then displaced = nil end
  local holder = named or displaced
  if not holder or holder.queue ~= pool then return named end
  local tenant, rival = unpack(call('ZRANGE', tenants_waiting(holder), 0, 1))
  if rival then call('ZADD', tenants_waiting(holder), int(now), tenant) end
  local is_own_turn = (tenant or holder.run.tenant) == holder.run.tenant
  if is_own_turn and not displaced then return named end

  local chosen = tenant and first(share(holder, tenant))
  if not chosen or (is_own_turn and not chosen.displaced) or not Run.is_takeable(chosen.run) then
    chosen = holder
  end
  if chosen ~= holder then displace(holder, chosen) end
  return chosen
end
