-- Runs a little of each module, and prints what it found as JSON. It needs no C module but lprof.

local lalloc = require "lalloc"
local lheap = require "lheap"
local lprof = require "lprof"

local found = { lines = {}, allocated = {}, warnings = {} }

local function note_warnings(result)
  local warnings = result:info().warnings
  table.move(warnings, 1, #warnings, #found.warnings + 1, found.warnings)
end

-- Lines 3, 4 and 5 do the same thing 4, 12 and 24 times. Neither statement saves the program counter.
for name, statement in pairs({ inline = "x = x + y ", helper = "x = y ^ z " }) do
  local lines = { "local x, y, z = 0, 7.5, 2.25", "for _ = 1, 2000 do" }
  lines[3], lines[4], lines[5], lines[6] = statement:rep(4), statement:rep(12), statement:rep(24), "end"
  local loop = load(table.concat(lines, "\n"), "=loop")
  local profile = lprof.run({ interval = 0.0005 }, function()
    local deadline = os.clock() + 1.5
    repeat
      coroutine.wrap(loop)()
    until os.clock() > deadline
  end)
  found.lines[name] = { 0, 0, 0, 0, 0, 0 }
  for _, row in ipairs(profile:lines()) do
    if row.source == "loop" then
      found.lines[name][row.line] = 100 * row.self / profile:tree().total
    end
  end
end

local allocate = load("for index = 1, 300 do\nlocal _ = {}\nif index % 3 == 0 then _ = {} end\nend", "=allocate")
collectgarbage("stop") -- shrinking a stack or the string table would count as an allocation
local allocations = lalloc.run(allocate)
collectgarbage("restart")
for _, row in ipairs(allocations:lines({ metric = "count" })) do
  found.allocated[row.source .. ":" .. row.line] = row.self
end
note_warnings(allocations)

local function make_chain()
  local leaf = {}
  rawset(_G, "CHAIN", { [1.5] = { [-7] = { field = leaf } } })
  return leaf
end
found.path = lheap.why(make_chain())[1].text

local snapshot = lheap.snapshot()
found.bytes, found.gc_bytes = snapshot:info().bytes, snapshot:info().gc_bytes
note_warnings(snapshot)

print(require("dkjson").encode(found))
