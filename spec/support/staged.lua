-- Writes a profile of wall time by the native file's grammar, so that every amount in it is exact.

local envelope = require "spec.support.envelope"
local lprof = require "lprof"
local readers = require "spec.support.readers"
local shell = require "spec.support.shell"
local uints = require("spec.support.sections").uints

local staged = {}

local WALL, MONOTONIC, MILLISECOND = 1, 3, 1000000
local LUA, C, VM = 0, 1, 2
local LABELS_SECTION = "\3"

-- Numbers distinct items from `first`, and spells their list.
local function pool(first)
  local items, ids = {}, {}
  local function add(item)
    items[#items + 1] = not ids[item] and item or nil
    ids[item] = ids[item] or first + #items - 1
    return ids[item]
  end
  return add,
    function(spell)
      local spelled = {}
      for index, item in ipairs(items) do
        spelled[index] = spell and spell(item) or item
      end
      return uints(#items) .. table.concat(spelled)
    end
end

local function set_of(sample, add_string)
  local pairs_of_ids = {}
  for key, value in pairs(sample.labels or {}) do
    pairs_of_ids[#pairs_of_ids + 1] = uints(add_string(key), add_string(value))
  end
  if sample.zones then
    pairs_of_ids[#pairs_of_ids + 1] = uints(add_string("(zone)"), add_string(table.concat(sample.zones, "\0")))
  end
  table.sort(pairs_of_ids)
  return pairs_of_ids[1] and uints(#pairs_of_ids) .. table.concat(pairs_of_ids)
end

-- A sample is { "outer;inner", milliseconds, line =, labels =, zones = }. A name in parentheses is the VM's, one with
-- a dot is a C function's, and the others are of app.lua. Returns the profile and its path.
function staged.profile(samples)
  local add_string, strings = pool(0)
  local add_function, functions = pool(0)
  local add_node, nodes = pool(1)
  local add_cell, cells = pool(0)
  local add_set, sets = pool(1)
  local add_part, parts = pool(0)
  local title, cell_sums, part_sums = add_string("staged"), {}, {}
  for _, sample in ipairs(samples) do
    local node = 0
    for name in sample[1]:gmatch("[^;]+") do
      local kind = name:find("^%(") and VM or name:find("%.") and C or LUA
      local source = add_string(kind == LUA and "app.lua" or kind == C and "[C]" or "")
      node = add_node(uints(node, add_function(uints(add_string(name), source, kind == LUA and 1 or 0, kind, 0, 0))))
    end
    local cell, set = uints(node, sample.line or 0, 0), set_of(sample, add_string)
    local part = uints(add_cell(cell), set and add_set(set) or 0)
    add_part(part)
    cell_sums[cell], part_sums[part] = (cell_sums[cell] or 0) + sample[2], (part_sums[part] or 0) + sample[2]
  end
  local function with_amounts(sums)
    return function(item)
      return item .. uints(2 * sums[item] * MILLISECOND, 2 * sums[item])
    end
  end
  local body = uints(WALL, MONOTONIC, 0, 1, 1000 * MILLISECOND, MILLISECOND, 0, 0, 0, 0)
    .. strings(function(text)
      return uints(#text) .. text
    end)
    .. (uints(title) .. functions() .. nodes() .. cells(with_amounts(cell_sums)) .. uints(0, 0))
  local labels = LABELS_SECTION .. sets() .. parts(with_amounts(part_sums))
  local path = shell.write(shell.path(".lprof"), envelope.wrap(body, 1, 2, labels))
  return assert(lprof.load(path)), path
end

-- A server that ran for a second in all, and whose coroutines waited for 4,000.
staged.SERVER = {
  { "serve;search;rank", 600, line = 10, labels = { route = "/search", user = "7" }, zones = { "request", "ranking" } },
  { "serve;search", 100, line = 20, labels = { route = "/search", user = "true" }, zones = { "request" } },
  { "serve;order", 200, line = 30, labels = { route = "/order", user = "7" }, zones = { "request" } },
  { "loop", 100, line = 40 },
  {
    "(suspended);serve;order;query;await;coroutine.yield",
    3000000,
    line = 5,
    labels = { route = "/order", user = "7" },
    zones = { "request", "database" },
  },
  { "(suspended);serve;poll;await;coroutine.yield", 1000000, line = 5, labels = { route = "/poll" } },
}

staged.HOSTILE = {
  "</script><img src=x onerror=alert(1)>",
  "\"quoted\" 'twice' \\ $data$",
  "two\nlines;x 1",
  "\27[31mred\27[m",
  "zero\0byte",
  "bad\xff\xfeUTF-8",
  ("long "):rep(100),
  "",
  "__proto__",
}

-- Each of those texts as a key, as a value and as a zone. The nth value and zone have n milliseconds.
function staged.hostile()
  local samples = {}
  for index, text in ipairs(staged.HOSTILE) do
    local zone = text:gsub("\0", "0")
    samples[index] = { "work", index, line = 2, labels = { value = text, [text] = "x" }, zones = { zone } }
  end
  return staged.profile(samples)
end

-- What `pprof -tags` lists: amounts by key, then by value.
function staged.pprof_tags(path, ...)
  local tags, key = {}, nil
  for line in readers.pprof("-tags", ..., path):gmatch("[^\n]+") do
    local amount, value = line:match("^ +([%d.]+)%a* %( *[%d.e+-]+%%%): (.*)$")
    if amount then
      tags[key][value] = tonumber(amount)
    else
      key = assert(line:match("^ (.*): Total "), line)
      tags[key] = {}
    end
  end
  return tags
end

return staged
