-- A loop of three phases at a steady rate. Prints each phase's measured and recorded seconds as JSON.
-- usage: game_loop.lua RATE OPTIONS [hosted]; with `hosted`, spec/hosts/frames.c runs the loop

require "spec.support.books"
local habits, native, profiles = require "habits", require "native", require "spec.support.profiles"

local rate, options, hosted = ...
options = load("return " .. options)()
local SECONDS, DUTY = 3, 0.15
local clock, spent = options.clock == "wall" and native.wall_time or native.cpu_time, { 0, 0, 0 }

local PHASE = "local work, seconds = ... return function() work(seconds) end"
local phases = {}
for index = 1, 3 do
  phases[index] = load(PHASE, "=phase" .. index)(habits.work_for, DUTY / 3 / rate)
  require("lprof").name(phases[index], "phase" .. index)
end

local function frame()
  for index, phase in ipairs(phases) do
    local started = clock()
    phase()
    spent[index] = spent[index] + clock() - started
  end
end

local recording = assert(require("lprof").start(options))

local function report()
  local profile, recorded = recording:stop(), {}
  for index = 1, 3 do
    recorded[index] = (profiles.row(profile, "phase" .. index) or { total = 0 }).total
  end
  print(require("dkjson").encode({ spent = spent, recorded = recorded, info = profile:info() }))
end

if hosted then
  return rate,
    SECONDS * rate // 1,
    function()
      while true do
        frame()
        coroutine.yield()
      end
    end,
    report
end

local due = native.wall_time()
for _ = 1, SECONDS * rate // 1 do
  frame()
  due = due + 1 / rate
  habits.sleep_until(due)
end
report()
