-- What the target lacks is a clear error, never a silent difference.

local shell = require "spec.support.shell"
local target = require "spec.targets.support.target"

local function lacking(feature, name, check)
  if not target.has[feature] then
    it(name, check)
  end
end

local function assert_refusal(message, subject)
  assert.matches("on this system", message, 1, true)
  assert.matches(subject, message, 1, true)
end

-- The call may raise or return its failure.
local function assert_call_refused(call, subject)
  local message = target.evaluate(([[
    local returned, result, problem = pcall(%s)
    return not returned and result or not result and problem or "it worked"
  ]]):format(call))
  assert_refusal(message, subject)
end

local function assert_setting_refused(settings, subject)
  local path = shell.path(".lprof")
  local result = target.succeeded(target.watch(settings .. ",output=" .. path, "print('ran on')"))
  assert.equal("ran on\n", result.out)
  assert_refusal(result.err, subject)
  assert.is_nil(shell.read(path))
end

local SCRIPT = shell.script("print('ran')")

local function assert_command_refused(subject, ...)
  local result = target.lprof(...)
  assert.same({ 2, "" }, { result.status, result.out })
  assert_refusal(result.err, subject)
end

describe("this target refuses", function()
  lacking("native", "native frames", function()
    assert_call_refused("lprof.start, { native = true }", "native")
    assert_command_refused("native", "run", "--native", SCRIPT)
  end)

  lacking("fork", "a forked dump", function()
    local path = shell.path(".lprof")
    assert_call_refused(("lheap.dump, %q, { fork = true }"):format(path), "fork")
    assert.is_nil(shell.read(path))
  end)

  lacking("signal", "a signal for lprof.auto", function()
    assert_setting_refused("signal=USR2", "signal")
  end)

  lacking("sigterm", "a promise to write on SIGTERM", function()
    assert_setting_refused("sigterm=true", "sigterm")
  end)

  lacking("above", "a snapshot above a size", function()
    assert_setting_refused("heap,above=1M", "above")
    assert_command_refused("above", "run", "-m", "heap", "--above", "1M", SCRIPT)
  end)

  lacking("outside", "to read or follow other processes", function()
    assert_command_refused("follow", "run", "--follow", SCRIPT)
    assert_command_refused("exec", "exec", "--", "true")
    -- No process has this id.
    for _, command in ipairs({ "attach", "top", "stacks" }) do
      assert_command_refused(command, command, "99999999")
    end
  end)
end)
