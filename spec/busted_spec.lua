-- The labels of lprof.busted. Its assertions are in gates_spec.lua.

local lprof = require "lprof"
local profiles = require "spec.support.profiles"
local shell = require "spec.support.shell"

local RUNNER = require("lfs").currentdir() .. "/scripts/busted/run.lua"

-- By tens, since Lua may add a block of its own.
local MAKE = "collectgarbage('stop') local function make(count) for _ = 1, count * 10 do local _ = {} end end\n"

local FILES = {
  ["cart_spec.lua"] = [[
    make(1)
    describe("a cart", function()
      setup(function() make(2) end)
      before_each(function() make(10) end)
      teardown(function() make(4) end)
      it("adds", function() make(100) finally(function() make(1) end) end)
      it("fails", function() make(200) assert.is_true(false) end)
      describe("when empty", function()
        it("raises", function() make(300) error("on purpose") end)
      end)
      pending("is not written", function() make(1000) end)
      it("gives up", function() make(400) pending("later") end)
      it("yields", function() coroutine.wrap(make)(500) end)
    end)
    describe("a broken block", function()
      setup(function() make(7) error("on purpose") end)
      it("never runs", function() make(1000) end)
    end)]],
  ["till_spec.lua"] = 'it("opens", function() make(600) end)',
}

-- Runs busted on the files. Returns what it printed, and the profile of its allocations.
local function run_suite(prelude, ...)
  local directory = shell.directory()
  for name, source in pairs(FILES) do
    shell.write(directory .. "/" .. name, prelude .. MAKE .. source)
  end
  shell.write(directory .. "/helper.lua", "require 'lprof.busted'")
  local result = shell.run({ "env", "-C", directory, ... })
  return result.out, assert(lprof.load(directory .. "/a.lprof"), result.err)
end

local function tables_by(key, profile)
  local counts = {}
  for _, row in ipairs(profile:labels({ key = key })) do
    local made = profiles.row(profile:filter({ label = { [key] = row.name } }), "make", "count")
    counts[row.name] = made and made.self // 10
  end
  return counts
end

describe("lprof.busted", function()
  local UNDER_RUN = { shell.LPROF, "run", "-q", "-m", "alloc", "-o", "a.lprof", RUNNER, "." }
  local UNDER_AUTO = { "LPROF=alloc,output=a.lprof", shell.LUA, "-l", "lprof.auto", RUNNER, "." }

  for helper, command in pairs({ ["lprof.busted"] = UNDER_RUN, ["helper.lua"] = UNDER_AUTO }) do
    it("labels by test and by file, however a test ends, with --helper=" .. helper, function()
      local words = { table.unpack(command) }
      words[#words + 1] = "--helper=" .. helper
      local printed, profile = run_suite("", table.unpack(words))
      assert.matches("3 successes / 1 failure / 2 errors / 2 pending", printed)
      assert.same({
        ["(set-up)"] = 1,
        ["a cart (set-up)"] = 2 + 4 * 10 + 4,
        ["a cart adds"] = 101,
        ["a cart fails"] = 200,
        ["a cart when empty (set-up)"] = 10,
        ["a cart when empty raises"] = 300,
        ["a cart gives up"] = 400,
        ["a cart yields"] = 500,
        ["a broken block (set-up)"] = 7,
        ["opens"] = 600,
      }, tables_by("test", profile))
      assert.same({ ["./cart_spec.lua"] = 1565, ["./till_spec.lua"] = 600 }, tables_by("test_file", profile))
    end)
  end

  it("sets no labels when a spec file requires it", function()
    local _, profile = run_suite("require 'lprof.busted' ", table.unpack(UNDER_AUTO))
    assert.truthy(profiles.row(profile, "make"))
    assert.same({}, profile:labels({}))
  end)
end)
