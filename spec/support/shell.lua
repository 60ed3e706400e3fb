-- Scratch files and child processes for the specs.

local shell = {}

shell.LUA = assert(os.getenv("LUA"), "run the specs with `make test`")
shell.BUILD = assert(os.getenv("BUILD"))
shell.LUA_HEADERS, shell.LUA_LIBS = assert(os.getenv("LUA_HEADERS")), assert(os.getenv("LUA_LIBS"))
-- Only Debian has static and C++ builds.
shell.HAS_DEBIANS_LUA = shell.LUA_LIBS:find("^%-llua5") ~= nil
shell.HOSTS = shell.BUILD .. "/spec/" .. _VERSION:sub(5)
shell.LPROF = shell.BUILD .. "/bin/lprof"

function shell.quote(word)
  return "'" .. tostring(word):gsub("'", "'\\''") .. "'"
end

function shell.read(path)
  local file = io.open(path, "rb")
  local text = file and file:read("a")
  return file and file:close() and text
end

function shell.write(path, text)
  local file = assert(io.open(path, "wb"))
  assert(assert(file:write(text)):close())
  return path
end

-- Runs side by side each need their own.
local scratch, made = shell.BUILD .. "/scratch" .. (os.getenv("SPEC_LANE") or ""), 0
assert(os.execute(("rm -rf %s && mkdir -p %s"):format(shell.quote(scratch), shell.quote(scratch))))

-- A path that nothing has used.
function shell.path(suffix)
  made = made + 1
  return ("%s/%d%s"):format(scratch, made, suffix or "")
end

function shell.directory()
  local path = shell.path()
  assert(require("lfs").mkdir(path))
  return path
end

function shell.script(source)
  return shell.write(shell.path(".lua"), source)
end

-- Returns { status, signal, out, err }. `words.input` is standard input, `words.env` a string of assignments.
function shell.run(words)
  local quoted, out, err = {}, shell.path(), shell.path()
  for index, word in ipairs(words) do
    quoted[index] = shell.quote(word)
  end
  local line = ("exec env %s %s <%s >%s 2>%s"):format(
    words.env or "",
    table.concat(quoted, " "),
    shell.quote(shell.write(shell.path(), words.input or "")),
    shell.quote(out),
    shell.quote(err)
  )
  local _, how, code = os.execute(line)
  return {
    status = how == "exit" and code or nil,
    signal = how == "signal" and code or nil,
    out = shell.read(out),
    err = shell.read(err),
  }
end

-- Returns the standard output of a command that must succeed.
function shell.output(words)
  local result = shell.run(words)
  assert(result.status == 0, ("%s ended with %s:\n%s"):format(words[1], result.status or "a signal", result.err))
  return result.out
end

-- Runs Lua source in a new interpreter.
function shell.lua(source, ...)
  return shell.output({ shell.LUA, shell.script(source), ... })
end

-- The same, for source that returns a table of plain data. `words` may give `env`, or another interpreter.
function shell.evaluate(source, words)
  words = words or {}
  local audit = words[1] and "" or "require 'spec.support.books' "
  local wrapper = ("%sprint(require('dkjson').encode((dofile(%q))))"):format(audit, shell.script(source))
  return (require("dkjson").decode(shell.output({ words[1] or shell.LUA, shell.script(wrapper), env = words.env })))
end

return shell
