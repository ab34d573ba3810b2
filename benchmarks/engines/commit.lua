-- The least that a durable step must do: check the fence, write the value, move on, and say so.
local run, events = KEYS[1], KEYS[2]
local fence, value = ARGV[1], ARGV[2]

if redis.call('HGET', run, 'fence') ~= fence then
  return redis.error_reply('the fence has moved')
end
redis.call('HSET', run, 'value', value)
local position = redis.call('HINCRBY', run, 'position', 1)
redis.call('XADD', events, '*', 'position', position)
return position
