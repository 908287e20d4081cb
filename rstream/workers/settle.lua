-- RS.SETTLE for Redis 7.0 and later. rstream/_engine/rules/settling.pyx defines the subcommands.
--
-- ARGV is the command without its name. KEYS repeats the keys in it, as Redis Cluster requires.
-- Redis does not undo a script that fails, so what can refuse is checked before the first change,
-- and an entry is let go last.

local MOST_FIELDS = 3900 -- unpack() gives at most 8,000 values
local key, group, owner = ARGV[2], ARGV[3], ARGV[4]

local function holds(id)
  local delivery = redis.call('XPENDING', key, group, id, id, 1)[1]
  if not delivery or delivery[2] ~= owner then return false end
  local min_idle = tonumber(ARGV[5])
  return min_idle <= 0 or owner == '' or delivery[3] >= min_idle
end

local function exists(stream, id)
  return #redis.call('XRANGE', stream, id, id) == 1
end

local function refusal(target, fields)
  local kind = redis.call('TYPE', target).ok
  if kind ~= 'stream' and kind ~= 'none' then
    return redis.error_reply('WRONGTYPE Operation against a key holding the wrong kind of value')
  elseif fields > MOST_FIELDS then
    return redis.error_reply('ERR a script cannot add an entry of over ' .. MOST_FIELDS .. ' fields')
  end
end

local subcommands = {}

function subcommands.ACK()
  local last_id = 6 + tonumber(ARGV[6])
  local held, lost, outputs = {}, {}, {}
  for at = 7, last_id do
    table.insert(holds(ARGV[at]) and held or lost, ARGV[at])
  end
  local at = last_id + 1
  while at <= #ARGV do
    local target, fields = ARGV[at + 1], tonumber(ARGV[at + 2])
    if holds(ARGV[at]) then
      local refused = refusal(target, fields)
      if refused then return refused end
      table.insert(outputs, {target = target, first = at + 3, last = at + 2 + 2 * fields})
    end
    at = at + 3 + 2 * fields
  end

  for _, output in ipairs(outputs) do
    redis.call('XADD', output.target, '*', unpack(ARGV, output.first, output.last))
  end
  for first = 1, #held, 1000 do
    redis.call('XACK', key, group, unpack(held, first, math.min(first + 999, #held)))
  end
  return lost
end

function subcommands.PASS()
  local heir, count = ARGV[6], ARGV[7]
  local passed, lost, gone = {}, {}, {}
  for at = 8, #ARGV do
    local id = ARGV[at]
    -- XCLAIM would silently drop a pending entry whose stream entry is gone.
    table.insert(not holds(id) and lost or exists(key, id) and passed or gone, id)
  end
  for _, id in ipairs(passed) do
    if tonumber(count) < 0 then
      redis.call('XCLAIM', key, group, heir, 0, id, 'JUSTID')
    else
      redis.call('XCLAIM', key, group, heir, 0, id, 'RETRYCOUNT', count, 'JUSTID')
    end
  end
  return {lost, gone}
end

function subcommands.LEAVE()
  if #redis.call('XPENDING', key, group, '-', '+', 1, owner) > 0 then return 0 end
  local before = #redis.call('XINFO', 'CONSUMERS', key, group)
  redis.call('XGROUP', 'DELCONSUMER', key, group, owner)
  return before - #redis.call('XINFO', 'CONSUMERS', key, group)
end

function subcommands.REVIVE()
  local id, dead_key, dead_id = ARGV[5], ARGV[6], ARGV[7]
  redis.call('XPENDING', key, group, id, id, 1) -- refuses if there is no such group
  if not exists(dead_key, dead_id) then return 0 end
  if exists(key, id) then
    redis.call('XCLAIM', key, group, owner, 0, id, 'RETRYCOUNT', 0, 'FORCE', 'JUSTID')
  else
    local refused = refusal(key, (#ARGV - 7) / 2)
    if refused then return refused end
    redis.call('XADD', key, '*', unpack(ARGV, 8))
  end
  return redis.call('XDEL', dead_key, dead_id)
end

return subcommands[ARGV[1]]()
