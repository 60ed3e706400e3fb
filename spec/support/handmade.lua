-- Writes a profile of time from the native format's grammar, so that a spec knows every figure in it.

local envelope = require "spec.support.envelope"
local uints = require("spec.support.sections").uints

local handmade = {}

handmade.LABELS, handmade.ORDER, handmade.DETAILS, handmade.ZONES, handmade.TRACKS = 3, 7, 8, 9, 10

local LUA, C, VM = 0, 1, 2
local SOURCES = { [LUA] = "app.lua", [C] = "[C]", [VM] = "" }

function handmade.int(value)
  return uints(value >= 0 and 2 * value or -2 * value - 1)
end

local int = handmade.int

local function list(items)
  return uints(#items) .. table.concat(items)
end

-- Returns a list, and a function that gives an item's place in it, counted from `first`.
local function numbered(first)
  local items, places = {}, {}
  return items,
    function(item)
      if not places[item] then
        items[#items + 1], places[item] = item, #items + first
      end
      return places[item]
    end
end

local function nanoseconds(microseconds)
  return math.tointeger(microseconds * 1000)
end

-- Cells, each with its time and its count of samples.
local function with_amounts(cells, amounts)
  local items = {}
  for index, cell in ipairs(cells) do
    items[index] = cell .. int(amounts[index - 1].time) .. int(amounts[index - 1].count)
  end
  return list(items)
end

local function add_amount(amounts, id, time, count)
  local sum = amounts[id] or { time = 0, count = 0 }
  amounts[id] = { time = sum.time + time, count = sum.count + (count or 1) }
end

-- Times are microseconds, and the interval is 1,000. `plan` has `clock`, `title`, `started`, `duration`, `defined_at` and:
--   samples: { "outer;inner", time, count =, line =, at =, heap =, labels = { { key, value }... } }
--   frames: { start, length, skipped = }    passes: { name, start, length, coroutine }    zones: { name, count, total, longest }
-- A sample without `at` is in no timeline. A name in parentheses is the VM's, and one with a dot a C function's.
-- Returns the file, and its sections by tag.
function handmade.profile(plan)
  local strings, string_id = numbered(0)
  local functions, function_id = numbered(0)
  local nodes, node_id = numbered(1)
  local cells, cell_id = numbered(0)
  local sets, set_id = numbered(1)
  local parts, part_id = numbered(0)
  local function text(bytes)
    return string_id(uints(#bytes) .. bytes)
  end

  local cell_amounts, part_amounts, moments, heaps, at, heap = {}, {}, {}, {}, 0, 0
  for _, sample in ipairs(plan.samples) do
    local node, labels, time = 0, {}, nanoseconds(sample[2])
    for name in sample[1]:gmatch("[^;]+") do
      local kind = name:find("^%(") and VM or name:find("%.") and C or LUA
      local described = uints(text(name), text(SOURCES[kind]), kind == LUA and (plan.defined_at or 7) or 0, kind, 0, 0)
      node = node_id(uints(node, function_id(described)))
    end
    for index, label in ipairs(sample.labels or {}) do
      labels[index] = uints(text(label[1]), text(label[2]))
    end
    table.sort(labels)
    local cell = cell_id(uints(node, sample.line or 8, 0))
    local part = part_id(uints(cell, labels[1] and set_id(list(labels)) or 0))
    add_amount(cell_amounts, cell, time, sample.count)
    add_amount(part_amounts, part, time, sample.count)
    if sample.at then
      moments[#moments + 1], at = uints(nanoseconds(sample.at - at), time, part), sample.at
      heaps[#heaps + 1], heap = int((sample.heap or 0) - heap), sample.heap or 0
    end
  end

  local frames, gaps, passes, zones, frames_end, passes_end = {}, {}, {}, {}, 0, 0
  local frame_count = 0
  for index, frame in ipairs(plan.frames or {}) do
    frame_count = frame_count + (frame.skipped or 0) + 1
    frames[index] = uints(frame.skipped or 0, nanoseconds(frame[2]), 0, 0, 0, 0, 0, 0)
    gaps[index], frames_end = uints(nanoseconds(frame[1] - frames_end)), frame[1] + frame[2]
  end
  for index, pass in ipairs(plan.passes or {}) do
    passes[index] = int(nanoseconds(pass[2] + pass[3] - passes_end))
      .. uints(nanoseconds(pass[3]), text(pass[1]), pass[4])
    passes_end = pass[2] + pass[3]
  end
  for index, zone in ipairs(plan.zones or {}) do
    zones[index] = uints(0, text(zone[1])) .. int(zone[2]) .. int(nanoseconds(zone[3])) .. uints(nanoseconds(zone[4]))
  end

  local title, kind = text(plan.title or ""), plan.clock == "cpu" and 0 or 1
  local duration = nanoseconds(plan.duration or at)
  local facts = uints(kind, 3, 0, nanoseconds(plan.started or 0), duration, 1000000, 0, 0, 0, frame_count)
  local tree = list(functions) .. list(nodes) .. with_amounts(cells, cell_amounts)
  local found = {
    facts .. list(strings) .. uints(title) .. tree .. uints(0, 0),
    [handmade.LABELS] = list(sets) .. with_amounts(parts, part_amounts),
    [handmade.ORDER] = list(moments) .. list(frames),
    [handmade.DETAILS] = table.concat(gaps) .. table.concat(heaps) .. list(passes),
    [handmade.ZONES] = list(zones),
  }
  return handmade.join(found), found
end

-- A file of these sections, which are by tag.
function handmade.join(found)
  local tagged = {}
  for _, tag in ipairs({ handmade.LABELS, 6, 4, handmade.ORDER, handmade.DETAILS, handmade.ZONES, handmade.TRACKS }) do
    tagged[#tagged + 1] = found[tag] and string.char(tag) .. found[tag] or nil
  end
  return envelope.wrap(found[1], 1, 2, table.unpack(tagged))
end

-- The same as a profile.
function handmade.load(plan)
  local shell = require "spec.support.shell"
  return assert(require("lprof").load(shell.write(shell.path(".lprof"), (handmade.profile(plan)))))
end

local A, B = { "route", "/a" }, { "route", "/b" }

-- Two requests. The wait that ends at 9,000 was charged late, together with the sample after it.
handmade.SERVER = {
  title = "server",
  samples = {
    { "main;handle", 1000, at = 1000, heap = 5000, labels = { A } },
    { "main;handle;parse", 1000, at = 2000, heap = 7000, labels = { A, { "(zone)", "request\0parsing" } } },
    { "main;handle;(garbage collector)", 1000, at = 3000, heap = 7000, labels = { A } },
    { "main;handle;(garbage collector)", 1000, at = 4000, heap = 3000, labels = { A } },
    { "main;handle", 1000, at = 5000, heap = 3000, labels = { B } },
    { "main;wait", 4000, at = 10000, heap = 3000 },
    { "main", 1000, at = 10000, heap = 3000 },
    { "main", 1000, at = 11500, heap = 3000 },
    { "main", 1000, at = 20000, heap = 3000 },
    { "(suspended);handle", 900000, labels = { B } },
  },
  frames = { { 0, 5000 }, { 6000, 14000 } },
  passes = {
    { "parsing", 1000, 1000, 1 },
    { "request", 500, 3500, 1 },
    { "request", 3000, 2000.5, 2 },
    { "polling", 5000, 4000, 0 },
    { "loop", 5000, 4000, 0 },
  },
  zones = { { "request", 2, 5500.5, 3500 }, { "parsing", 1, 1000, 1000 } },
}

return handmade
