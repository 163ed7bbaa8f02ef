return (function(real, realKeys, namespace, layouts, script)
  local keys, declared, calls = {}, {}, {}
  for i, key in ipairs(realKeys) do
    keys[i] = string.sub(key, #namespace + 1)
    declared[keys[i]] = true
  end

  local function pcall(name, ...)
    local args, seen, layout = {...}, {name}, layouts[string.upper(name)]
    if not layout then
      error('lockrace: the script calls ' .. name .. ', which a race does not send to a real server', 0)
    end
    for i, arg in ipairs(args) do
      seen[i + 1] = type(arg) == 'number' and string.format('%.17g', arg) or tostring(arg)
    end
    local first, last, step, channels = string.match(layout, '(%S+) (%S+) (%S+) (%S+)')
    last = tonumber(last)
    for i = tonumber(first), last < 0 and #args + 1 + last or math.min(last, #args), tonumber(step) do
      if channels == 'false' and not declared[args[i]] then
        error('lockrace: the script uses the key ' .. tostring(args[i]) .. ', which is not in its KEYS', 0)
      end
      args[i] = namespace .. args[i]
    end
    local reply = real.pcall(name, unpack(args, 1, select('#', ...)))
    table.insert(calls, {seen, reply or false})
    return reply
  end

  local function call(...)
    local reply = pcall(...)
    if type(reply) == 'table' and reply.err then
      error(reply)
    end
    return reply
  end

  local guarded = setmetatable({call = call, pcall = pcall}, {__index = real})
  local _, reply = xpcall(function() return script(guarded, guarded, keys) end, function(raised)
    return type(raised) == 'table' and raised or {err = 'ERR ' .. tostring(raised)}
  end)
  return {calls, reply or false}
end)(redis, KEYS, 'NAMESPACE', {LAYOUTS}, function(redis, server, KEYS) SCRIPT end)
