-- All three modules on a busy program for ROUNDS minutes, to see that memory stays flat.

local lalloc = require "lalloc"
local lheap = require "lheap"
local lprof = require "lprof"
local probes = require "probes"
local process = require "bench.harness.process"
local workloads = require "bench.harness.workloads"

---@param round integer
local function serve(round)
  workloads["dkjson"].step()
  workloads["binary trees"].step()
  local source = ("local t = {} for i = 1, %d do t[i] = tostring(i) end"):format(round % 100)
  coroutine.wrap(assert(load(source, "=script")))()
  lprof.frame()
end

---@param minutes integer
local function run(minutes)
  local cpu = assert(lprof.start({ native = true, slow_frames = 0.02 }))
  local sampled = assert(lalloc.start({ sample_bytes = 64 * 1024 }))
  local exact = assert(lalloc.start())
  assert(lheap.track())
  -- A recording keeps this many frames, and would grow until it had them.
  for _ = 1, 131072 do
    lprof.frame()
  end
  local base, began, round = assert(lheap.snapshot()), probes.now(), 0
  print("soak: resident size after each minute")
  for minute = 1, minutes do
    repeat
      round = round + 1
      serve(round)
      if round % 200 == 0 then
        local snapshot = assert(lheap.snapshot())
        local profile = exact:rotate()
        local times = assert(cpu:peek())
        assert(sampled:peek()):close()
        assert(snapshot:leaks(base) and profile:render("pprof") and times:render("text"))
        snapshot:close()
        profile:close()
        times:close()
      end
    until probes.now() >= began + 60 * minute
    print(("  %2d  %.1f MB  %d frames"):format(minute, process.memory("VmRSS") / 1e6, round))
  end
  for _, recording in ipairs({ cpu, sampled, exact }) do
    recording:close()
  end
end

---@type bench.Suite
return { rounds = 10, run = run }
