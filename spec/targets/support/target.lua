-- The target under test: what it has, and how to run its programs. busted itself runs on the native build.

local json = require "dkjson"
local lheap = require "lheap"
local lprof = require "lprof"
local noise = require "spec.support.noise"
local shell = require "spec.support.shell"

-- `outside` stands for exec, attach, top, stacks and `run --follow`. `clock_step` is that of the CPU clock, in seconds.
-- stylua: ignore
local TARGETS = {
  native  = { lines = true,  native = true,  fork = true,  signal = true,  above = true,  sigterm = true,  outside = true,  clock_step = 0 },
  arm64   = { lines = true,  native = true,  fork = true,  signal = true,  above = true,  sigterm = true,  outside = true,  clock_step = 0 },
  musl    = { lines = true,  native = true,  fork = true,  signal = true,  above = true,  sigterm = true,  outside = true,  clock_step = 0 },
  windows = { lines = true,  native = true,  fork = false, signal = false, above = false, sigterm = false, outside = false, clock_step = 0.016 },
  posix   = { lines = false, native = false, fork = true,  signal = true,  above = false, sigterm = false, outside = false, clock_step = 0 },
}

local function setting(name)
  return (assert(os.getenv(name), "run these specs with `make test TARGET=...`"))
end

local target = { NAME = setting("TARGET"), BUILD = setting("TARGET_BUILD"), VERSION = setting("TARGET_VERSION") }
target.has = assert(TARGETS[target.NAME])
target.LUA, target.HOST, target.LIBRARY = setting("TARGET_LUA"), setting("TARGET_HOST"), setting("TARGET_LIBRARY")
target.LPROF = target.BUILD .. "/bin/lprof"
target.NATIVE_LPROF = shell.BUILD .. "/bin/lprof5.4"

-- The wrapper that starts a program of another system. There is none if this machine is the target.
local RUN = setting("TARGET_RUN"):match(".+")
target.IS_EMULATED = RUN ~= nil and target.NAME == "arm64"
target.LARGE_PAGES = "QEMU_PAGESIZE=65536"
-- The interpreter itself, without its wrapper.
target.BARE_LUA = RUN and RUN:gsub("bin/run$", "libexec/lua") or target.LUA
target.HAS_SHARED_LUA = RUN ~= nil

-- A wrapper sets these for itself.
target.ENVIRONMENT = ("LUA_PATH=%s LUA_CPATH=%s "):format(
  shell.quote(("./?.lua;%s/share/lua/%s/?.lua;/usr/share/lua/5.4/?.lua"):format(target.BUILD, target.VERSION)),
  shell.quote(("%s/lib/lua/%s/?.so;%s/spec/%s/?.so"):format(target.BUILD, target.VERSION, target.BUILD, target.VERSION))
)

-- As shell.run, with Unix line ends. `raw` is standard output as it was written.
function target.run(words)
  local result = shell.run({
    env = target.ENVIRONMENT .. (words.env or ""),
    input = words.input,
    "timeout",
    "--kill-after=5",
    "60",
    table.unpack(words),
  })
  result.raw = result.out
  if target.NAME == "windows" then
    result.out, result.err = result.out:gsub("\r\n", "\n"), result.err:gsub("\r\n", "\n")
  end
  return result
end

-- Passes on a result that is a success.
function target.succeeded(result)
  if result.status ~= 0 then
    error(("ended with %s:\n%s"):format(result.status or "signal " .. result.signal, result.err), 2)
  end
  return result
end

function target.lua(...)
  return target.succeeded(target.run({ target.LUA, ... })).out
end

function target.lprof(...)
  return target.run({ target.LUA, target.LPROF, ... })
end

function target.host(...)
  return target.succeeded(target.run(RUN and { RUN, target.HOST, ... } or { target.HOST, ... })).out
end

-- On one line, so that a script's own lines keep their numbers.
local PRELUDE = "local portable, work = require 'portable', require 'spec.targets.support.work' "
local MODULES = "local lprof, lheap, lalloc = require 'lprof', require 'lheap', require 'lalloc' "

-- A script that has `portable` and `work`.
function target.script(source)
  return shell.script(PRELUDE .. source)
end

-- Runs source that also has the three modules, and gives the plain data that it returns.
function target.evaluate(source, env)
  local wrapper = ("print(require('dkjson').encode((dofile(%q))))"):format(target.script(MODULES .. source))
  return (json.decode(target.succeeded(target.run({ target.LUA, shell.script(wrapper), env = env })).out))
end

-- Runs a script under lprof.auto.
function target.watch(settings, source)
  return target.run({ target.LUA, "-l", "lprof.auto", target.script(source), env = "LPROF=" .. shell.quote(settings) })
end

-- Reads a file with the native build.
function target.load(path)
  return lprof.load(path) or assert(lheap.load(path))
end

-- A function's total in a file or a profile.
function target.total(profile, name)
  for _, row in ipairs((type(profile) == "string" and target.load(profile) or profile):functions()) do
    if row.name == name then
      return row.total
    end
  end
  return 0
end

-- How far a time may be from the clock's: 5%, and a step of the clock at each end.
function target.margin(seconds)
  return 0.05 * seconds + 0.01 + 2 * target.has.clock_step
end

-- For checks on samples.
function target.sampled(check)
  return noise.allowed_for(check, "Expected")
end

return target
