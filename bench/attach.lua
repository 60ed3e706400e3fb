-- What it costs a process to be read from outside, beside py-spy on a like Python program.

local figures = require "bench.harness.figures"
local overhead = require "bench.harness.overhead"
local peers = require "bench.harness.peers"
local probes = require "probes"
local process = require "bench.harness.process"

local LPROF, RESULT = os.getenv("BUILD") .. "/bin/lprof", os.getenv("BUILD") .. "/bench/attach.lprof"

---@return fun(): number
local function start_sampler()
  local pipe = assert(io.popen("echo $$; exec " .. process.quote { LPROF, "attach", "-q", "-o", RESULT, process.id() }))
  local id = pipe:read("l")
  -- It catches SIGTERM from just before its first sample.
  repeat
  until process.catches_sigterm(id)
  return function()
    assert(os.execute("kill -INT " .. id) and pipe:close())
    return assert(require("lprof").load(RESULT)):info().rate
  end
end

---@type bench.Comparison
local suite = {
  module = "bench.attach",
  rounds = 48,
  workloads = {
    "recursion",
    "dkjson",
    "Penlight XML",
    "binary trees",
    "ping-pong",
    "depth 10,000",
    "100,000 coroutines",
  },
  before_loading = { { name = "lprof attach, 1 kHz", start = start_sampler, target = overhead.at_most(1.03) } },
  after_loading = {},
  peers = { peers.py_spy, peers.py_spy_nonblocking },
}

local RECORDS_IN_A_GIGABYTE = 3200000

---@type bench.Row[]
local ROWS = {
  { name = "heap, MB" },
  { name = "first sample, s", at_most = 1 },
  { name = "py-spy dump, s" },
  { name = "search of all memory, s" },
  { name = "full collection, s" },
  { name = "pause / collection", at_most = 2 },
  { name = "whole snapshot, s" },
  { name = "extra bytes an object", at_most = 150 },
}

---@param action function
---@param ... any
---@return number seconds
---@return any result
local function time(action, ...)
  local began = probes.now()
  local result = action(...)
  return probes.now() - began, result
end

---@param records integer
---@param activity string
---@return table<string, number>
local function measure_large_heap(records, activity)
  local stop = os.getenv("BUILD") .. "/bench/stop"
  os.remove(stop)
  local words = { assert(os.getenv("LUA")), "bench/harness/attach_worker.lua", tostring(records), activity, stop }
  local worker = assert(io.popen(process.quote(words)))
  local id, bytes, collection = worker:read("l"):match("(%S+)\t(%S+)\t(%S+)")
  local found = { ["heap, MB"] = bytes / 1e6, ["full collection, s"] = tonumber(collection) }

  found["first sample, s"] = time(process.read, { LPROF, "attach", "-d", "5ms", "-q", "-o", RESULT, id })
  assert(require("lprof").load(RESULT):info().samples > 0)
  local subject = assert(require("lprof.outside").open(math.tointeger(tonumber(id)) --[[@as integer]]))
  found["search of all memory, s"] = time(subject.search, subject)
  subject:close()

  local resident = process.memory("VmRSS", id)
  local command = process.quote { LPROF, "attach", "-m", "heap", "-o", RESULT, id } .. " >/dev/null"
  local seconds, peak = time(probes.peak_of, command)
  assert(io.open(stop, "w")):close()
  found["pause / collection"] = worker:read("n") / collection
  assert(worker:close())

  local text = process.read { LPROF, "report", RESULT, "--format", "json", "--limit", "1" }
  local info = require("dkjson").decode(text).info
  assert(info.bytes == info.gc_bytes)
  found["whole snapshot, s"], found["extra bytes an object"] = seconds, (peak - resident) / info.objects
  if activity == "computing" and process.exists("py-spy") then
    local size = ("%.0f"):format(bytes)
    found["py-spy dump, s"] =
      tonumber(process.read({ "python3", "bench/harness/python_worker.py", "heap", size }):match("%S+"))
  end
  os.remove(RESULT)
  return found
end

---@param rounds integer
function suite.run(rounds)
  overhead.compare(suite, rounds)
  for _, activity in ipairs { "computing", "allocating" } do
    figures.report("a large heap, " .. activity, ROWS, math.min(rounds, 3), function()
      return measure_large_heap(RECORDS_IN_A_GIGABYTE // (rounds > 1 and 1 or 100), activity)
    end)
  end
end

return suite
