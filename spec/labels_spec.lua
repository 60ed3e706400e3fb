-- Profiles whose samples have labels.

local lprof = require "lprof"
local readers = require "spec.support.readers"
local shell = require "spec.support.shell"

-- Its function `make` made 100 tables in state 2, 300 in state 3, and 200 in state 5, which is a child's.
local FIXTURE = "spec/fixtures/v2-labels.lprof"

local function tables_made(profile, label)
  for _, row in ipairs(profile:filter({ label = label }):functions({ metric = "count" })) do
    if row.name == "make" then
      return row.self
    end
  end
  return 0
end

local function tables_by_state(profile)
  local counts = {}
  for state = 1, 5 do
    counts[state] = tables_made(profile, { state = state })
  end
  return counts
end

describe("a labelled profile", function()
  local profile = assert(lprof.load(FIXTURE))

  it("of version 2 opens with its labels, and keeps them when it is saved", function()
    assert.same({ 0, 100, 300, 0, 200 }, tables_by_state(profile))
    assert.same(profile:labels(), lprof.load(shell.write(shell.path(), profile:render("native"))):labels())
  end)

  it("is filtered by several labels at once", function()
    local parent, child = table.unpack(profile:labels({ key = "process" }))
    assert.equal(400, tables_made(profile, { process = parent.name }))
    assert.equal(300, tables_made(profile, { process = parent.name, state = "3" }))
    assert.equal(0, tables_made(profile, { process = child.name, state = "3" }))
  end)

  it("keeps its labels through a merge and a diff, beside samples that have none", function()
    local plain = assert(lprof.load("spec/fixtures/v2-alloc.lprof"))
    local merged = profile:merge(plain):merge(profile)
    assert.same({ 0, 200, 600, 0, 400 }, tables_by_state(merged))
    assert.same({ 0, 100, 300, 0, 200 }, tables_by_state(merged:diff(profile)))
    local bytes = {}
    for _, row in ipairs(merged:labels({ key = "state" })) do
      bytes[row.name] = row.self
    end
    assert.equal(plain:info().totals.bytes, bytes["(none)"])
  end)

  it("shows each stack once where labels are not asked for", function()
    local stacks, lines = {}, 0
    for stack in profile:render("folded"):gmatch("([^\n]+) %d+\n") do
      assert.is_nil(stacks[stack])
      stacks[stack], lines = true, lines + 1
    end
    assert.is_true(lines > 3)
  end)

  it("gives pprof and JSON its labels", function()
    local pprof, json = shell.path(".pb.gz"), shell.path(".json")
    assert(profile:save(pprof) and profile:save(json))
    assert.matches(
      "\n +300 [^\n]* make",
      readers.pprof("-top", "-sample_index=alloc_objects", "-tagfocus=state=^3$", pprof)
    )
    assert.same(profile:labels(), readers.strict_json(json).labels)
  end)
end)
