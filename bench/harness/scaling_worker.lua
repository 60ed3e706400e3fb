-- Makes a result of some size, and analyses it.
-- usage: scaling_worker.lua SUBJECT SIZE; prints seconds, the growth of the peak resident size, and for objects
-- the seconds of a full collection. For a subject of scaling_features.lua, the first figure is the seconds to report,
-- and the third those to record.

local features = require "bench.harness.scaling_features"
local lalloc = require "lalloc"
local lheap = require "lheap"
local lprof = require "lprof"
local probes = require "probes"
local process = require "bench.harness.process"

local subject, size = arg[1], tonumber(arg[2])

---@param action fun()
---@return number seconds
local function time(action)
  local began = probes.now()
  action()
  return probes.now() - began
end

if features[subject] then
  local resident, report = process.memory("VmRSS"), nil
  local recording = time(function()
    report = features[subject](size --[[@as integer]])
  end)
  print(time(report --[[@as fun()]]), process.memory("VmHWM") - resident, recording)
  return
end

---@type (fun(path: integer))[]
local branches = {}
for digit = 0, 9 do
  local source =
    "local branches = ... return function(path) if path > 0 then branches[path % 10](path // 10) end return {} end"
  branches[digit] = assert(load(source, "=branch " .. digit))(branches)
end

local kept, collection = {}, nil
if subject == "objects" then
  for index = 1, size // 2 do
    kept[index] = { name = "object " .. index, peer = kept[index // 2] }
  end
  pcall(collectgarbage, "incremental")
  collectgarbage()
  collection = time(collectgarbage)
end

local resident = process.memory("VmRSS")
local recording = subject == "samples" and assert(lprof.start({ interval = 0.0001, timeline = true }))
while recording and os.clock() < size / 10000 do
  for _ = 1, 10000 do
  end
end
local seconds = time(function()
  if subject == "objects" then
    assert(assert(lheap.snapshot({ collect = false })):render("text"))
  elseif recording then
    assert(assert(recording:stop()):render("cpuprofile"))
  else
    local profile = lalloc.run(function()
      for path = 1, size do
        branches[0](path)
      end
    end)
    assert(profile:render("text") and profile:render("native"))
  end
end)
print(seconds, process.memory("VmHWM") - resident, collection or "")
