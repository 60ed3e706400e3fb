-- The assertions of lprof.busted.

local lalloc = require "lalloc"
local launch = require "lprof.launch"
local lheap = require "lheap"
local luassert = require "luassert"

local ROWS_SHOWN = 3

---@param bytes number
---@return string
local function size(bytes)
  return bytes < 1000 and ("%d bytes"):format(bytes // 1) or launch.spell(bytes, "bytes")
end

---@param profile lprof.Profile
---@return string
local function describe_lines(profile)
  local lines = {}
  for index, row in ipairs(profile:lines({ limit = ROWS_SHOWN })) do
    lines[index] = ("\n  %s at %s:%d, in %s"):format(size(row.self), row.source, row.line, row.name)
  end
  for _, row in ipairs(profile:types()) do
    lines[#lines + 1] = row.name == "stack" and ("\n  %s in all were Lua's own stacks"):format(size(row.self)) or nil
  end
  return table.concat(lines)
end

---assert.allocates_at_most(bytes, f, ...)
---@param state table
---@param arguments table
---@return boolean
local function allocates_at_most(state, arguments)
  local budget = arguments[1]
  if type(budget) ~= "number" or arguments[2] == nil then
    error("allocates_at_most takes a number of bytes and a function", 3)
  end
  local profile = assert((lalloc.run({}, table.unpack(arguments, 2, arguments.n))))
  local bytes = profile:info().totals.bytes
  local found = bytes < 1000 and ("%d were"):format(bytes) or size(bytes) .. " were"
  -- Sizes are shown to three digits, so the two may read alike.
  if bytes ~= budget and size(bytes) == size(budget) then
    found = ("%s, which is %s %s"):format(found, size(math.abs(bytes - budget)), bytes > budget and "more" or "less")
  end
  local message = "Expected %s %s to be allocated, but %s:%s"
  state.failure_message = rawget(state, "failure_message")
    or message:format(state.mod and "at most" or "more than", size(budget), found, describe_lines(profile))
  profile:close()
  return bytes <= budget
end

---@param action function
---@param calls integer
---@param collecting boolean
---@return lheap.Snapshot
local function snapshot_after(action, calls, collecting)
  for _ = 1, calls do
    action()
    if collecting then
      collectgarbage()
    end
  end
  return assert(lheap.snapshot())
end

---@param action function
---@param warm_up integer
---@param collecting boolean
---@return lheap.Snapshot ...
local function take_snapshots(action, warm_up, collecting)
  local first = snapshot_after(action, warm_up, collecting)
  local second = snapshot_after(action, 2 * warm_up, collecting)
  return first, second, (snapshot_after(action, 6 * warm_up, collecting))
end

---Only what grows in two rounds running counts. The second is long enough to double any table that the
---first was filling.
---@param action function
---@param warm_up integer
---@param collecting boolean Whether to collect after each call.
---@return lheap.Leak[] leaks
---@return integer calls
local function find_leaks(action, warm_up, collecting)
  local profile, first, second, third = assert(lalloc.run(take_snapshots, action, warm_up, collecting))
  local grew, leaks = {}, {}
  for _, row in ipairs(second:leaks(first)) do
    grew[row.path] = true
  end
  for _, row in ipairs(third:leaks(second)) do
    leaks[#leaks + 1] = grew[row.path] and row or nil
  end
  for _, result in ipairs({ profile, first, second, third }) do
    result:close()
  end
  return leaks, 6 * warm_up
end

---@param leaks lheap.Leak[]
---@return string
local function describe_leaks(leaks)
  local lines = {}
  for index = 1, math.min(#leaks, ROWS_SHOWN) do
    local row = leaks[index]
    local site = row.site and (", allocated at %s:%d"):format(row.site.source, row.site.line) or ""
    local count = row.count > 0 and row.count or "a larger"
    lines[index] = ("\n  +%s, %s %s, held by %s%s"):format(
      size(row.bytes + row.external),
      count,
      row.class,
      row.path,
      site
    )
  end
  return table.concat(lines)
end

---assert.does_not.leak(f [, { warm_up = 10 }])
---@param state table
---@param arguments table
---@return boolean
local function leak(state, arguments)
  local warm_up = (arguments[2] or {}).warm_up or 10
  if arguments[1] == nil or math.type(warm_up) ~= "integer" or warm_up < 1 then
    error("leak takes a function, and perhaps { warm_up = a positive whole number }", 3)
  end
  local leaks, calls = find_leaks(arguments[1], warm_up, false)
  -- A weak table also grows, while the entries that will leave it wait for the collector.
  if #leaks > 0 and leaks[1].count == 0 then
    leaks, calls = find_leaks(arguments[1], 9 * warm_up, true)
  end
  state.failure_message = rawget(state, "failure_message")
    or #leaks == 0 and "Expected a leak, but nothing kept growing"
    or ("Expected no leak, but %d calls left:%s"):format(calls, describe_leaks(leaks))
  return #leaks > 0
end

luassert:register("assertion", "allocates_at_most", allocates_at_most)
luassert:register("assertion", "leak", leak)
