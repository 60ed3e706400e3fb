-- Runs the guides' examples. A Lua block is the file that its first line names, a shell block must succeed,
-- and a text block shows lines of the output before it, apart from their figures. spec/vendoring covers
-- what the cmake and console blocks show.

local lfs = require "lfs"
local lprof = require "lprof"
local noise = require "spec.support.noise"
local shell = require "spec.support.shell"

local function without_figures(text)
  return (text:gsub("[-+]?%d[%d.,]*%%?", ""):gsub("%f[%w][kMnum]?[Bs]%f[%W]", ""):gsub("[ \t]+", " "))
end

-- What a guide concludes from its figures, given its directory and all that it printed.
local VERDICTS = {}

function VERDICTS.servers(directory, printed)
  local profile = assert(lprof.load(directory .. "/shop.lprof"))
  local waits = profile:filter({ suspended = true })
  local slowest = waits:labels({ key = "route" })[1]
  assert.equal("/checkout", slowest.name)
  -- The bank takes 15 ms for each of 40 payments, and the customers have a clock of their own.
  noise.at_least(40 * 0.015, slowest.self)
  noise.at_most(1.25 * printed:match("120 requests took (%S+) s"), slowest.self)
  local zones = profile:zones({})
  assert.same({ "payment", 40, "database", 80 }, { zones[1].name, zones[1].count, zones[2].name, zones[2].count })
  assert.matches("< caller +Line\n[^\n]* take_connection < charge_card", printed)
end

describe("the examples #install", function()
  local tools, root = shell.directory(), lfs.currentdir()
  for name, command in pairs({
    ["lua5.4"] = shell.quote(shell.LUA),
    busted = shell.quote(shell.LUA) .. " " .. shell.quote(root .. "/scripts/busted/run.lua"),
  }) do
    shell.write(
      tools .. "/" .. name,
      ('#!/bin/sh\nPATH=%s exec %s "$@"\n'):format(shell.quote(os.getenv("PATH")), command)
    )
    shell.output({ "chmod", "+x", tools .. "/" .. name })
  end
  local env = ('PATH=%s:"$PATH" PKG_CONFIG_PATH=%s'):format(
    shell.quote(tools .. ":" .. shell.BUILD .. "/bin"),
    shell.quote(shell.BUILD .. "/lib/pkgconfig:" .. shell.LUA_HEADERS .. "/../lib/pkgconfig")
  )

  for _, page in ipairs({ "slow-code", "garbage", "leaks", "frame-spikes", "ci", "servers", "embedding", "any-program" }) do
    it("of " .. page .. ".md work as shown", function()
      local restricts_attaching = (shell.read("/proc/sys/kernel/yama/ptrace_scope") or "0"):find("[1-9]")
      if page == "any-program" and restricts_attaching and shell.output({ "id", "-u" }) ~= "0\n" then
        return pending("only root may attach here")
      end
      local directory, output, printed = shell.directory(), nil, ""
      local text, verdict = shell.read("docs/" .. page .. ".md"), VERDICTS[page]
      -- Debian has no luv for Lua 5.5.
      if page == "servers" and _VERSION == "Lua 5.5" then
        text, verdict = text:match("## Record all the time.*"), nil
      end
      assert(lfs.link(root .. "/examples", directory .. "/examples", true))
      for language, block in text:gmatch("```(%w*)\n(.-)```") do
        if language == "lua" then
          shell.write(directory .. "/" .. assert(block:match("^%-%- (%S+)\n")), block)
        elseif language == "sh" then
          output = shell.output({ "env", "-C", directory, "sh", "-ec", "exec 2>&1\n" .. block, env = env })
          printed = printed .. output
        elseif language ~= "cmake" and language ~= "console" then
          for line in block:gmatch("[^\n]+") do
            assert.matches(without_figures(line), without_figures(output), 1, true)
          end
        end
      end
      assert.truthy(output)
      if verdict then
        verdict(directory, printed)
      end
    end)
  end
end)
