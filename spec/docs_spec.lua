-- Runs the guides' examples. A Lua block is the file that its first line names, a shell block must succeed,
-- and a text block shows lines of the output before it, apart from their figures.

local lfs = require "lfs"
local shell = require "spec.support.shell"

local function without_figures(text)
  return (text:gsub("[-+]?%d[%d.,]*%%?", ""):gsub("%f[%w][kMnum]?[Bs]%f[%W]", ""):gsub("[ \t]+", " "))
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
      local directory, output = shell.directory(), nil
      assert(lfs.link(root .. "/examples", directory .. "/examples", true))
      for language, block in shell.read("docs/" .. page .. ".md"):gmatch("```(%w*)\n(.-)```") do
        if language == "lua" then
          shell.write(directory .. "/" .. assert(block:match("^%-%- (%S+)\n")), block)
        elseif language == "sh" then
          output = shell.output({ "env", "-C", directory, "sh", "-ec", "exec 2>&1\n" .. block, env = env })
        else
          for line in block:gmatch("[^\n]+") do
            assert.matches(without_figures(line), without_figures(output), 1, true)
          end
        end
      end
      assert.truthy(output)
    end)
  end
end)
