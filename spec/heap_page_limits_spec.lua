-- What holds of a snapshot's page whatever the heap. These read the page's record, and need no browser.

local dkjson = require "dkjson"
local lheap = require "lheap"
local shell = require "spec.support.shell"
local targets = require "spec.support.targets"

local ID, BYTES, FLAGS, HOLDER, SKIPPED, FIELDS_LEFT_OUT, RETAINERS_LEFT_OUT = 1, 5, 8, 13, 15, 16, 18

-- In a new interpreter, so that the heap is only what `source` makes.
local function snapshot_of(source, options)
  local path = shell.path(".lprof")
  shell.lua(("%s\nassert(require('lheap').dump(..., %s))"):format(source, options or "nil"), path)
  return assert(lheap.load(path))
end

-- Rows from 0, as the page counts them. One that is only mentioned has no holder.
local function objects_of(html)
  local rows, count = {}, 0
  for cells in html:match('"objects":(%[%[.-%]%])'):gmatch("%[[^][]+%]") do
    rows[count], count = load("return {" .. cells:sub(2, -2) .. "}")(), count + 1
  end
  return rows
end

local function count_in_page(rows)
  local count = 0
  for _, row in pairs(rows) do
    count = count + (row[HOLDER] and row[BYTES] > 0 and 1 or 0)
  end
  return count
end

-- Gives each live object's distance from the roots, by id, or raises if its holders do not lead there.
local function depths_of(rows)
  local depths = { [rows[0][ID]] = 0 }
  for _, start in pairs(rows) do
    local way, row = {}, start
    while start[HOLDER] and start[FLAGS] & 1 == 0 and not depths[row[ID]] do
      way[#way + 1] = row
      row = rows[row[HOLDER]]
      if not (row and row[HOLDER]) or #way > #rows then
        error(("the way from %d ends nowhere"):format(start[ID]))
      end
    end
    for index = #way, 1, -1 do
      depths[way[index][ID]], row = depths[row[ID]] + 1 + way[index][SKIPPED], way[index]
    end
  end
  return depths
end

local function check_clusters(html)
  local list, clusters = dkjson.decode(html, select(2, html:find('"clusters":', 1, true)) + 1), {}
  for _, cluster in ipairs(list.rows) do
    clusters[cluster.id] = cluster
  end
  for _, start in ipairs(list.rows) do
    local cluster, steps = start, 0
    while cluster.name ~= "(roots)" and start.name ~= "(garbage)" do
      local first = cluster.retainers.rows[1]
      cluster, steps = first.leads and clusters[first.cluster], steps + 1
      if not cluster or steps > #list.rows then
        error(("the way from %s ends nowhere"):format(start.name))
      end
    end
  end
  return list
end

local function check(snapshot)
  local html = assert(snapshot:render("html"))
  assert.is_true(#html < 10e6)
  local rows = objects_of(html)
  return rows, depths_of(rows), check_clusters(html)
end

describe("a snapshot's page", function()
  it("has all of a small heap, with every reference", function()
    local snapshot = snapshot_of([[
      TEAM = {}
      for id = 1, 10000 do TEAM[id] = { name = "player " .. id, at = { x = id, y = id }, rival = TEAM[id // 2] } end
    ]])
    local rows = check(snapshot)
    assert.equal(snapshot:info().objects, count_in_page(rows))
    local left_out = 0
    for _, row in pairs(rows) do
      left_out = left_out + row[FIELDS_LEFT_OUT] + row[RETAINERS_LEFT_OUT]
    end
    assert.equal(0, left_out)
  end)

  it("leads from every object and cluster to the roots under busted", function()
    local snapshot = lheap.snapshot()
    local _, _, clusters = check(snapshot)
    snapshot:close()
    assert.is_true(#clusters.rows > 200)
  end)

  it("stays under 10 MB with long names everywhere, and still leads to the roots", function()
    local snapshot = snapshot_of(
      [[
      local padding = ("\1<"):rep(300)
      ALL = {}
      for id = 1, 6000 do
        local name = id .. padding
        ALL[name] = setmetatable({ [name] = { [name] = name .. "!" }, ALL }, { __name = name })
      end
    ]],
      "{ strings = 1000 }"
    )
    local rows, _, clusters = check(snapshot)
    assert.is_true(count_in_page(rows) < snapshot:info().objects and clusters.omitted > 0)
  end)

  it("counts the steps that it skips on long paths that fork", function()
    local snapshot = snapshot_of([[
      for link = 1, 200000 do
        LIST = link % 3 == 0 and { left = LIST } or { right = LIST }
        LIST.load = link % 20000 == 1 and tostring(link):rep(50000) or nil
      end
    ]])
    local _, depths = check(snapshot)
    for _, text in ipairs(snapshot:objects({ class = "string", limit = 10 })) do
      assert.equal(snapshot:paths(text.id)[1].length, depths[text.id])
    end
  end)

  it("leads to the roots from each of several states", function()
    local script = targets.script("KEPT = { {} } host.run('KEPT = { {} }')")
    local snapshot = targets.result_of("exec", "-m", "heap", "--", targets.SHARED, script)
    assert.matches("2 states", snapshot:info().title)
    assert.equal(snapshot:info().objects, count_in_page((check(snapshot))))
  end)

  it("leads to the roots in a filtered snapshot, and in one with garbage", function()
    local snapshot = snapshot_of(
      [[
      collectgarbage("stop")
      local mod = {}
      require("lprof").owner("mod", { env = mod })
      MOD, mod.items = mod, { { "a" }, setmetatable({}, { __name = "Item" }), print }
      for _ = 1, 100 do local cycle = {} cycle[1] = { cycle } end
    ]],
      "{ collect = false }"
    )
    for _, each in ipairs({ snapshot, snapshot:filter({ owner = "mod" }) }) do
      assert.equal(each:info().objects, count_in_page((check(each))))
    end
  end)
end)
