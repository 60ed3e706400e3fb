-- Holds every recording of time against the thread's own clock. busted's helper loads this, and
-- shell.evaluate does in each child, so no spec can forget to.

local lprof, native = require "lprof", require "native"

local books = {}

local TOLERANCE, STARTING_AND_STOPPING = 0.03, 0.0005

-- `spent` is the most that the clock allows, and `unrecorded` of that may lie outside the recording.
function books.assert_balanced(recorded, spent, unrecorded)
  local least = (spent - (unrecorded or 0)) * (1 - TOLERANCE) - STARTING_AND_STOPPING
  if recorded < least or recorded > spent * (1 + TOLERANCE) + STARTING_AND_STOPPING then
    error(("the books do not balance: %g s recorded, %g s on the clock"):format(recorded, spent))
  end
end

local function read_clocks()
  return { cpu = native.cpu_time(), wall = native.wall_time(), process = native.process_id() }
end

-- Time in another state is rightly left out. A spec that spends some there adds it here.
books.time_in_other_states = 0

local function open_account()
  local account = read_clocks()
  account.elsewhere = books.time_in_other_states
  return account
end

local function audit(account, profile)
  local now = read_clocks()
  local info = account and profile and profile:info()
  if info and not info.slow_frames and info.dropped == 0 and now.process == account.process then
    local outside = now.wall - account.wall - info.duration + books.time_in_other_states - account.elsewhere
    books.assert_balanced(info.totals.time - (info.suspended or 0), now[info.clock] - account[info.clock], outside)
  end
end

local start, run, accounts = lprof.start, lprof.run, setmetatable({}, { __mode = "k" })
local audited_methods = {}

-- For a spec that counts every allocation or wants an empty profile, since the audit is work too.
books.start_unaudited = start

local function audit_methods(methods)
  for _, name in ipairs({ "stop", "peek", "rotate" }) do
    local method = methods[name]
    methods[name] = function(recording)
      if not accounts[recording] then
        return method(recording)
      end
      local next_account = open_account()
      local results = table.pack(method(recording))
      audit(accounts[recording], results[1])
      if name ~= "peek" then
        accounts[recording] = name == "rotate" and next_account or nil
      end
      return table.unpack(results, 1, results.n)
    end
  end
  audited_methods[methods] = true
end

function lprof.start(...)
  local account = open_account()
  local results = table.pack(start(...))
  local recording = results[1]
  if recording then
    accounts[recording] = account
    local methods = getmetatable(recording).__index
    local _ = audited_methods[methods] or audit_methods(methods)
  end
  return table.unpack(results, 1, results.n)
end

function lprof.run(...)
  local account = open_account()
  local results = table.pack(run(...))
  audit(account, results[1])
  return table.unpack(results, 1, results.n)
end

lprof.name(lprof.start, "(audit)")
lprof.name(lprof.run, "(audit)")

return books
