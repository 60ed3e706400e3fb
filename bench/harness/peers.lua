-- Other runtimes' profilers, each asked for 1 kHz or 512 KiB and compared with its own unprofiled run.

local json = require "dkjson"
local process = require "bench.harness.process"

---@class bench.Peer
---@field name string
---@field command string
---@field lacks? table<string, boolean> The workloads that it cannot run or profile.
---@field compare fun(workload: string, plain_first: boolean): number, number? The ratio, and samples a second.

local LUAJIT_WORKER = "bench/harness/luajit_worker.lua"
local NODE_WORKER = "bench/harness/node_worker.mjs"
local NODE_STACK = "--stack-size=4000"
local NOT_IN_NODE = { ["Penlight XML"] = true }

---@param words string[]
---@return number step
---@return number? whole_run
---@return string output
local function run(words)
  local output = process.read(words)
  local step, whole_run = output:match("^(%S+)\t?(%S*)")
  return assert(tonumber(step), output), tonumber(whole_run), output
end

---@param workload string
---@return number
local function time_node(workload)
  return (run { "node", NODE_STACK, NODE_WORKER, workload })
end

---For a profiler that takes its option on the command line, so that a pair is two processes.
---@param time fun(workload: string): number Seconds for a step.
---@param profile fun(workload: string): number, number? The same, and samples a second.
---@return fun(workload: string, plain_first: boolean): number, number?
local function in_two_runs(time, profile)
  return function(workload, plain_first)
    local plain = plain_first and time(workload) or nil
    local profiled, rate = profile(workload)
    return profiled / (plain or time(workload)), rate
  end
end

---@param workload string
---@return number
local function time_luajit(workload)
  return (run { "luajit", "-joff", LUAJIT_WORKER, workload })
end

---@param workload string
---@return number step
---@return number rate
local function profile_luajit(workload)
  -- By function, every millisecond, printing every function's count.
  local step, whole_run, output = run { "luajit", "-joff", "-jp=fi1m0r", LUAJIT_WORKER, workload }
  local samples = 0
  for count in output:gmatch("\n *(%d+)  ") do
    samples = samples + tonumber(count)
  end
  return step, samples / whole_run
end

---@param workload string
---@return number step
local function profile_node_heap(workload)
  local directory = "--heap-prof-dir=" .. os.getenv("BUILD") .. "/bench"
  return (run { "node", "--heap-prof", directory, "--heap-prof-name=node.heapprofile", NODE_WORKER, workload })
end

---@param workload string
---@return number step
---@return number rate
local function profile_node(workload)
  local directory, name = os.getenv("BUILD") .. "/bench", "node.cpuprofile"
  local step = run {
    "node",
    NODE_STACK,
    "--cpu-prof",
    "--cpu-prof-dir=" .. directory,
    "--cpu-prof-name=" .. name,
    NODE_WORKER,
    workload,
  }
  local file = assert(io.open(directory .. "/" .. name))
  local profile = json.decode(file:read("a"))
  file:close()
  return step, #profile.samples / (profile.endTime - profile.startTime) * 1e6
end

---@param option? string
---@return bench.Peer
local function py_spy(option)
  return {
    name = "py-spy record " .. (option or ""),
    command = "py-spy",
    lacks = { ["depth 10,000"] = true, ["Penlight XML"] = true },
    compare = function(workload)
      local ratio, rate = run { "python3", "bench/harness/python_worker.py", workload, option }
      return ratio, rate
    end,
  }
end

---@type table<string, bench.Peer>
return {
  luajit = { name = "luajit -joff -jp", command = "luajit", compare = in_two_runs(time_luajit, profile_luajit) },
  node_heap = {
    name = "node --heap-prof",
    command = "node",
    compare = in_two_runs(time_node, profile_node_heap),
    lacks = NOT_IN_NODE,
  },
  node = {
    name = "node --cpu-prof",
    command = "node",
    compare = in_two_runs(time_node, profile_node),
    lacks = NOT_IN_NODE,
  },
  py_spy = py_spy(),
  py_spy_nonblocking = py_spy("--nonblocking"),
}
