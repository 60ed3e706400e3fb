-- What differs between the versions of Lua that the specs run on.

local version = {}

version.NUMBER = _VERSION:match("%d%.%d")
version.IS_53, version.IS_55 = version.NUMBER == "5.3", version.NUMBER == "5.5"
version.COLLECTOR_MODES = version.IS_53 and { "incremental" } or { "incremental", "generational" }

function version.set_collector(mode)
  return version.IS_53 and mode or collectgarbage(mode)
end

-- Makes each step of the incremental collector a small one.
function version.take_small_steps()
  if version.IS_55 then
    collectgarbage("param", "stepsize", 64)
  elseif not version.IS_53 then
    collectgarbage("incremental", 100, 100, 6)
  end
end

-- Calls a function with a value in a to-be-closed variable. 5.3 has none, and closes it only on return.
version.with_closing = load("local value <close>, action = ... return action(select(3, ...))")
  or function(value, action, ...)
    local results = table.pack(action(...))
    getmetatable(value).__close(value)
    return table.unpack(results, 1, results.n)
  end

local to_close = {}

-- Returns its arguments, and has the first closed when the running spec ends.
function version.scoped(value, ...)
  to_close[#to_close + 1] = value or nil
  return value, ...
end

function version.close_scoped()
  while #to_close > 0 do
    table.remove(to_close):close()
  end
  return nil, true
end

if package.loaded["busted.runner"] then
  require("busted").subscribe({ "test", "end" }, version.close_scoped)
end

-- What Lua itself counts for the object that `make` returns.
function version.bytes_of(make)
  make()
  collectgarbage("stop")
  local before = collectgarbage("count")
  local _ = make()
  local bytes = (collectgarbage("count") - before) * 1024
  collectgarbage("restart")
  return math.tointeger(bytes)
end

-- The same for the value of an expression.
function version.bytes_in(expression)
  return version.bytes_of(assert(load("return " .. expression)))
end

version.TABLE_BYTES = version.bytes_in("{}")

return version
