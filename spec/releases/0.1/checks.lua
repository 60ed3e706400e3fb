-- What the programs of release 0.1 share. Each runs in an empty directory, and prints how many of its scenes passed.
-- They pass on that release, so add to them only what it could do, and never adapt them to a later one.

local checks = {}

local passed = 0

function checks.scene(name, play)
  local returned, problem = xpcall(play, debug.traceback)
  passed = passed + (returned and 1 or 0)
  if not returned then
    print(name .. ": " .. tostring(problem))
  end
end

function checks.finish()
  print(passed .. " passed")
end

local function show(value)
  if type(value) ~= "table" then
    return type(value) == "number" and ("%.14g"):format(value)
      or type(value) == "string" and ("%q"):format(value)
      or tostring(value)
  end
  local fields = {}
  for key, item in pairs(value) do
    fields[#fields + 1] = show(key) .. "=" .. show(item)
  end
  table.sort(fields)
  return "{" .. table.concat(fields, ", ") .. "}"
end

function checks.same(expected, actual)
  if show(expected) ~= show(actual) then
    error(("expected %s, got %s"):format(show(expected), show(actual)), 2)
  end
end

-- A later release may add fields to a record.
function checks.has(expected, record)
  for key, value in pairs(expected) do
    if show(value) ~= show(record[key]) then
      error(("expected %s = %s, got %s"):format(key, show(value), show(record[key])), 2)
    end
  end
end

function checks.between(least, most, value)
  if not (value >= least and value <= most) then
    error(("expected %s to %s, got %s"):format(least, most, value), 2)
  end
end

function checks.contains(part, text)
  if not text:find(part, 1, true) then
    error(("expected %q in:\n%s"):format(part, text:sub(1, 2000)), 2)
  end
end

function checks.raises(part, action, ...)
  local returned, problem = pcall(action, ...)
  if returned or not problem:find(part, 1, true) then
    error(("expected an error with %q, got %s"):format(part, returned and "none" or problem), 2)
  end
end

-- The first row with that name, or with that value in another field.
function checks.find(rows, value, field)
  for _, row in ipairs(rows) do
    if row[field or "name"] == value then
      return row
    end
  end
  return nil
end

function checks.read(path)
  local file = assert(io.open(path, "rb"))
  return file:read("a"), file:close()
end

function checks.write(path, text)
  assert(assert(assert(io.open(path, "wb")):write(text)):close())
end

-- Lua 5.3 has no to-be-closed variables.
checks.close = load("local _ <close> = ...") or function(handle)
  getmetatable(handle).__close(handle)
end

-- The first round may also grow the stack.
collectgarbage("stop")
for _ = 1, 2 do
  local before = collectgarbage("count")
  local _ = {}
  checks.TABLE_BYTES = math.tointeger((collectgarbage("count") - before) * 1024)
end
collectgarbage("restart")

-- The module `work`. The scenes rely on its line numbers. `parse` spends its time in native frames.
checks.WORK = [[
local work = {}
function work.fill(list, count)
  for index = 1, count do list[index] = {} end
end
function work.churn(count)
  for _ = 1, count do local _ = {} end
end
function work.burn(seconds)
  local deadline = os.clock() + seconds
  repeat for _ = 1, 100000 do end until os.clock() >= deadline
end
function work.descend(levels)
  if levels > 0 then work.descend(levels - 1) else work.churn(10) end
end
function work.parse(seconds)
  local lpeg, text, deadline = require "lpeg", ("x"):rep(10000), os.clock() + seconds
  repeat lpeg.match(lpeg.Ct(lpeg.C(1) ^ 0), text) until os.clock() >= deadline
end
return work
]]

-- A list with room for so many items, which then allocates nothing as it fills.
function checks.room(count)
  local list = {}
  for index = 1, count do
    list[index] = false
  end
  return list
end

-- What tells each format from the others, and its extension.
checks.FORMATS = {
  native = { "^\x89LPROF\r\n", ".lprof" },
  text = { "^[^\n]*%d[^\n]*\n", ".txt" },
  html = { "^<![Dd][Oo][Cc][Tt][Yy][Pp][Ee] html>", ".html" },
  json = { '^{%s*"info":', ".json" },
  pprof = { "^\x1F\x8B", ".pb.gz" },
  folded = { "^[^\n]+ %d+\n", ".folded" },
  cpuprofile = { '^{.*"timeDeltas":', ".cpuprofile" },
  heapprofile = { '^{.*"selfSize":', ".heapprofile" },
  heapsnapshot = { '^{%s*"snapshot":', ".heapsnapshot" },
}

function checks.is_format(format, bytes)
  if not bytes:find(checks.FORMATS[format][1]) then
    error(("not %s: %q"):format(format, bytes:sub(1, 100)), 2)
  end
end

-- Renders and saves a result in each of the formats.
function checks.exports(result, ...)
  for _, format in ipairs({ ... }) do
    local path = "export" .. checks.FORMATS[format][2]
    checks.is_format(format, result:render(format))
    checks.same({ true, true }, { result:save(path), result:save("export.any", format) })
    checks.is_format(format, checks.read(path))
    checks.is_format(format, checks.read("export.any"))
  end
end

return checks
