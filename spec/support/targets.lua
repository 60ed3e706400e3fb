-- Starts processes for the specs to read, and ends them.

local scenes = require "spec.support.scenes"
local shell = require "spec.support.shell"
local version = require "spec.support.version"

local targets = {}

targets.SHARED = shell.HOSTS .. "/unaware"
targets.STATIC = shell.HAS_DEBIANS_LUA and shell.HOSTS .. "/unaware-static" or nil

-- Gives the first true result of `condition`. On a busy machine, no fixed sleep is long enough.
function targets.await(condition)
  local deadline = os.time() + 20
  repeat
    local result = condition()
    if result then
      return result
    end
    os.execute("sleep 0.01")
  until os.time() > deadline
  error("waited for 20 seconds in vain", 2)
end

local Target = {}
Target.__index = Target

function Target:line()
  return self.pipe:read("l")
end

-- Waits for its end, and gives the rest of its output.
function Target:finish()
  local output = self.pipe:read("a")
  self.pipe:close()
  return output
end

function Target:close()
  if io.type(self.pipe) == "file" then
    os.execute("kill -KILL " .. self.pid)
    self.pipe:close()
  end
end

-- A field of /proc/PID/status.
function Target:status(field)
  return shell.read(("/proc/%d/status"):format(self.pid)):match("\n" .. field .. ":%s*(%w+)")
end

-- The state is the kernel's letter, such as R or S.
function Target:await_state(state)
  targets.await(function()
    return self:status("State") == state
  end)
end

function Target:signal(name)
  assert(os.execute(("kill -%s %d"):format(name, self.pid)))
end

-- Runs a command, which is ended with the spec.
function targets.launch(words)
  local quoted = {}
  for index, word in ipairs(words) do
    quoted[index] = shell.quote(word)
  end
  local pipe = assert(io.popen("echo $$; exec " .. table.concat(quoted, " ") .. " 2>&1"))
  return version.scoped(setmetatable({ pipe = pipe, pid = math.tointeger(pipe:read("l") + 0) }, Target))
end

function targets.script(source)
  return shell.script(scenes.BURN .. ("BURN = %q\n"):format(scenes.BURN):gsub("\\\n", "\\n") .. source)
end

-- Runs a script in a stripped host, and returns once that has printed a line.
function targets.start(source, ...)
  local target = targets.launch({ targets.STATIC or targets.SHARED, targets.script(source), ... })
  target.first_line = assert(target:line())
  return target
end

-- Runs one of lprof's commands with an output, and gives what it has saved and how it went.
function targets.result_of(command, ...)
  local path = shell.path(".lprof")
  local run = shell.run({ shell.LPROF, command, "-o", path, ... })
  local result = require("lprof").load(path) or require("lheap").load(path)
  return version.scoped((assert(result, run.err))), run
end

function targets.has_warning(result, text)
  return table.concat(result:info().warnings, "\n"):find(text, 1, true) ~= nil
end

return targets
