-- Fails each of lprof's allocations and writes in turn, inside programs that did not ask for it. Every turn takes a
-- process, which is too slow for plain `make test`.

local lfs = require "lfs"
local lheap = require "lheap"
local lprof = require "lprof"
local shell = require "spec.support.shell"
local targets = require "spec.support.targets"

local VERSION = _VERSION:sub(5)
local LIBRARY = shell.HOSTS .. "/faulty-library/lprof.so"
local CPATH = ("LUA_CPATH=%s/faulty-library/?.so;%s"):format(shell.HOSTS, package.cpath)

-- The kinds and the layout of spec/faults/faults.h.
local OWN, WRITE = 1, 2
local FAULT = "jjj"
local ONCE, LASTING = 0, 1

-- Runs `command(setting)`, in which the setting arms the fault. Gives what shell.run does, with two more fields.
local function run_failing(command, kind, turn, period)
  local none = FAULT:pack(0, 0, 0)
  local path = shell.write(shell.path(), none:rep(kind) .. FAULT:pack(turn, period, 0) .. none)
  local run = shell.run({ "timeout", "--signal=KILL", "60", table.unpack(command("FAULTS=" .. path)) })
  local left, _, failures = FAULT:unpack(shell.read(path), kind * #none + 1)
  run.turns_left, run.has_failed = left, failures > 0
  return run
end

local function only_load(faults)
  return { "env", faults, CPATH, shell.LUA, "-e", "require 'lprof'" }
end

local function count_turns_of_loading()
  local PLENTY = 1000000
  return PLENTY - run_failing(only_load, OWN, PLENTY, ONCE).turns_left
end

local function has_any(text, phrases)
  for _, phrase in ipairs(phrases) do
    if text:find(phrase, 1, true) then
      return true
    end
  end
  return false
end

it("the check at load survives a lack of memory, and never blames the build of Lua for it", function()
  local turns = count_turns_of_loading()
  assert.is_true(turns > 100)
  for _, period in ipairs({ ONCE, LASTING }) do
    for turn = 1, turns do
      local run = run_failing(only_load, OWN, turn, period)
      local account = ("period %d, turn %d: %s\n%s"):format(period, turn, run.status or "a signal", run.err)
      assert(run.status == 0 or run.status == 1 and run.err:find("not enough memory"), account)
    end
  end
end)

describe("without memory or disk, the program is unchanged, and the result is right or says why not #agents", function()
  local PRELUDE = [[
    local Kept = { __name = "Kept" }
    local function fill(list) for index = 1, #list do list[index] = setmetatable({}, Kept) end end
    local function keep()
      KEPT = {}
      for index = 1, 3000 do KEPT[index] = false end
      fill(KEPT)
    end
    local function burn() local deadline = os.clock() + 0.03 repeat until os.clock() > deadline end
    local function done() print("done") io.stdout:flush() end
  ]]

  -- The lines of PRELUDE that define them.
  local FILL, BURN = 2, 8
  local function amount_in(profile, line, metric)
    local amount = 0
    for _, row in ipairs(profile:functions({ metric = metric })) do
      amount = amount + (row.line == line and row.total or 0)
    end
    return amount
  end

  local function has_time(profile)
    return amount_in(profile, BURN, "time") > 0
  end

  -- The calls that `fill` makes may also grow the stack.
  local function has_tables(count)
    return function(profile)
      local made = amount_in(profile, FILL, "count")
      return made >= count and made <= count + 4
    end
  end

  local function has_kept(snapshot)
    return #snapshot:objects({ class = "Kept" }) == 3000
  end

  -- The heap passes the size with garbage, and then with the tables, which are gone at the end.
  local PASSING = [[
    collectgarbage("stop")
    for _ = 1, 4000 do local _ = {} end
    collectgarbage()
    keep()
    KEPT = nil
    collectgarbage()
    done()]]
  local function is_from_the_passing(snapshot)
    return #snapshot:objects({ class = "Kept" }) > 0
  end

  -- Each way in has a `command`. Before the program starts, the library is loaded `loads` times.
  local function exec(options)
    return {
      loads = 1,
      -- If the agent does not load at all, the command cannot know why.
      admissions = { "no agent could reach", "read from outside", "no state of it was seen", "no Lua was found" },
      command = function(faults, script, output)
        local agent = ("LPROF_EXEC_%s=%s"):format(VERSION:gsub("%.", ""), LIBRARY)
        local line = ('exec "$0" exec -o "$1" %s -- env "$2" "$3" "$4" "$5"'):format(options)
        return { "sh", "-c", line, shell.LPROF, output, faults, agent, targets.SHARED, script }
      end,
    }
  end

  local function auto(settings)
    return {
      loads = 1,
      command = function(faults, script, output)
        local variable = ("LPROF=%s,output=%s"):format(settings, output)
        return { "env", faults, CPATH, variable, shell.LUA, "-l", "lprof.auto", script }
      end,
    }
  end

  -- The command prefers the library beside it.
  local function run(options)
    local prefix = shell.directory()
    shell.output({ "mkdir", "-p", prefix .. "/bin", prefix .. "/lib/lua" })
    assert(lfs.link(shell.LPROF, prefix .. "/bin/lprof", true))
    assert(lfs.link(shell.HOSTS .. "/faulty-library", prefix .. "/lib/lua/" .. VERSION, true))
    return {
      loads = 2,
      owns_the_process = true,
      command = function(faults, script, output)
        local line = ('exec env "$0" "$1" run -o "$2" %s "$3"'):format(options)
        return { "sh", "-c", line, faults, prefix .. "/bin/lprof", output, script }
      end,
    }
  end

  local CAUSES = { "Cannot allocate memory", "not enough memory", "lack of memory", "No space left" }

  local function complaint_of(way, outcome, output, is_right)
    local result = lprof.load(output) or lheap.load(output)
    local info, is_sound = result and result:info() or { warnings = {} }, result and is_right(result)
    if result then
      result:close()
    end
    local said = table.concat(info.warnings, "\n") .. outcome.err
    local is_explained = outcome.has_failed
      and (has_any(said, CAUSES) or has_any(said, way.admissions or {}) or (info.dropped or 0) > 0)
    -- `run` may refuse to start, and its status tells of a lost result.
    local has_given_up = way.owns_the_process and is_explained and outcome.status ~= 0 and outcome.status
    if not has_given_up and (outcome.status ~= 0 or outcome.out ~= "done\n") then
      return ("the program printed %q, and ended with %s"):format(outcome.out, outcome.status or "a signal")
    end
    return not (is_sound or is_explained) and "the result is wrong or missing, and nothing says why" or nil
  end

  -- Only the child says that it is done, and only the parent has the status, so both are checked.
  local FORKING = "keep() if host.fork() == 0 then keep() done() host.exit(0) end host.reap()"

  -- Each is a name, a way in, the script, and what makes a result right.
  local SCENES = {
    { "exec's samples", exec("--native --timeline"), "burn() done()", has_time },
    { "exec's allocations, with a fork", exec("-m alloc"), FORKING, has_tables(6000) },
    { "exec's last snapshot", exec("-m heap"), "keep() done()", has_kept },
    { "exec's watched heap", exec("-m heap --above 150k --sample-bytes 1k"), PASSING, is_from_the_passing },
    { "lprof.auto's samples", auto("cpu"), "burn() done()", has_time },
    { "lprof.auto's allocations", auto("alloc,every=10ms"), "keep() burn() done()", has_tables(3000) },
    { "lprof.auto's last snapshot", auto("heap"), "keep() done()", has_kept },
    { "lprof.auto's watched heap", auto("heap,above=150k,sample_bytes=1k"), PASSING, is_from_the_passing },
    { "run's allocations", run("-m alloc"), "keep() done()", has_tables(3000) },
    { "run's last snapshot", run("-m heap"), "keep() done()", has_kept },
    { "run's watched heap", run("-m heap --above 150k"), PASSING, is_from_the_passing },
  }

  for _, scene in ipairs(SCENES) do
    local name, way, source, is_right = table.unpack(scene)
    it("in " .. name, function()
      local script, output, faults = shell.script(PRELUDE .. source), shell.path(".lprof"), {}
      local function command(setting)
        return way.command(setting, script, output)
      end
      -- The turns of loading vary by a few, so the last of those are tried too.
      local loading = way.loads * count_turns_of_loading() - 10
      for _, plan in ipairs({ { OWN, ONCE, loading }, { OWN, LASTING, loading }, { WRITE, ONCE, 0 } }) do
        local kind, period, turn = table.unpack(plan)
        repeat
          turn = turn + 1
          os.remove(output)
          local outcome = run_failing(command, kind, turn, period)
          local complaint = complaint_of(way, outcome, output, is_right)
          if complaint then
            faults[#faults + 1] = ("kind %d, period %d, turn %d: %s\n%s"):format(
              kind,
              period,
              turn,
              complaint,
              outcome.err
            )
          end
        until not outcome.has_failed
        assert(turn > plan[3] + 1, "nothing was there to fail")
      end
      assert.same({}, faults)
    end)
  end
end)
