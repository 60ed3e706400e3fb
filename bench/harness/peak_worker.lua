-- One round of one workload in exact mode, with and without tracking the peak. Both builds of the library
-- are in this process, and take turns.
-- usage: peak_worker.lua WORKLOAD; prints the ratio of the times for each turn

local probes = require "probes"
local workloads = require "bench.harness.workloads"

local SLICE, TURNS = 0.01, 3

local with_peak = require "lalloc"
local path = assert(package.searchpath("without_peak", package.cpath))
local without_peak = assert(package.loadlib(path, "luaopen_lalloc"))()
local workload = workloads[arg[1]]
local steps = 0

---@param lalloc lalloc
---@return number seconds
local function slice(lalloc)
  collectgarbage()
  local recording = assert(lalloc.start())
  local began = probes.now()
  for _ = 1, steps do
    workload.step()
  end
  local seconds = probes.now() - began
  local profile = assert(recording:stop())
  assert((profile:info().totals.peak_bytes ~= nil) == (lalloc == with_peak), "the builds are mixed up")
  profile:close()
  return seconds
end

workload.surround(function()
  local warm = probes.now() + SLICE
  repeat
    workload.step()
    steps = steps + 1
  until probes.now() >= warm
  slice(with_peak)
  -- A slice with the peak lies between two without, which cancels a steady drift in speed.
  local before = slice(without_peak)
  for _ = 1, TURNS do
    local tracked, after = slice(with_peak), slice(without_peak)
    print(tracked / ((before + after) / 2))
    before = after
  end
end)
