local shell = require "spec.support.shell"
local targets = require "spec.support.targets"

describe("a snapshot from outside", function()
  it("has the target's resident size, once for all its states", function()
    local target = targets.start([[
      KEPT = ("x"):rep(30000000)
      host.run("print('ready') host.wait(60)")
    ]])
    local info = targets.result_of("attach", "-m", "heap", target.pid):info()
    assert.near(shell.read(("/proc/%d/status"):format(target.pid)):match("VmRSS:%s*(%d+)") * 1024, info.rss, 2e6)
    assert.equal(info.gc_bytes, info.bytes_before)
  end)

  it("keeps long keys and classes apart, under the names that they have inside", function()
    local source = [[
      local common = ("長い名前"):rep(500)
      KEPT = {}
      for _, name in ipairs({ common .. "甲", common .. "乙" }) do KEPT[name] = setmetatable({}, { __name = name }) end
    ]]
    local function paths_by_class(snapshot)
      local paths, count = {}, 0
      for _, row in ipairs(snapshot:classes()) do
        if row.name:find("^長") then
          paths[row.name], count = snapshot:paths(snapshot:objects({ class = row.name })[1].id)[1].text, count + 1
          assert.equal(('KEPT["%s"]'):format(row.name), paths[row.name])
        end
      end
      assert.equal(2, count)
      return paths
    end
    local inside = shell.path(".lprof")
    shell.lua("do " .. source .. " end assert(require('lheap').dump(..., { strings = 300 }))", inside)
    local target = targets.start("do " .. source .. " end print('ready') host.wait(60)")
    assert.same(
      paths_by_class(require("lheap").load(inside)),
      paths_by_class(targets.result_of("attach", "-m", "heap", target.pid))
    )
  end)
end)
