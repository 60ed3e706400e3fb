-- Handmade profiles of wall time with labels and zones, for the specs of reports.

local handmade = require "spec.support.handmade"
local lprof = require "lprof"
local readers = require "spec.support.readers"
local shell = require "spec.support.shell"

local staged = {}

-- A sample is { "outer;inner", milliseconds, line =, labels =, zones = }. Returns the profile and its path.
function staged.profile(samples)
  local plan = { title = "staged", duration = 1000000, defined_at = 1, samples = {} }
  for index, sample in ipairs(samples) do
    local labels = { sample.zones and { "(zone)", table.concat(sample.zones, "\0") } }
    for key, value in pairs(sample.labels or {}) do
      labels[#labels + 1] = { key, value }
    end
    plan.samples[index] = { sample[1], sample[2] * 1000, count = sample[2], line = sample.line or 0, labels = labels }
  end
  local path = shell.write(shell.path(".lprof"), (handmade.profile(plan)))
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
