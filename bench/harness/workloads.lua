-- The programs that are measured. LuaJIT runs this file too, and node_worker.mjs mirrors all but Penlight.

local json = require "dkjson"
local xml = require "pl.xml"

---@class bench.Workload
---@field step fun() A millisecond or two of work.
---@field surround fun(body: fun()) Calls `body` in the state that the steps should run in.
---@field allocates? boolean Whether timings depend on where in its cycle the collector is.

---@param n integer
---@return integer
local function fibonacci(n)
  if n < 2 then
    return n
  end
  return fibonacci(n - 1) + fibonacci(n - 2)
end

local function recursion()
  fibonacci(21)
end

local document = {}
for id = 1, 50 do
  document[id] = { id = id, name = 'item "' .. id .. '"', price = id + 0.25, tags = { "new", "sale" }, stocked = true }
end

local function round_trip()
  json.decode(json.encode(document))
end

local catalogue = {}
for id = 1, 100 do
  catalogue[id] = ('<book id="%d" lang="en"><title>Part %d &amp; more</title><price>%d.25</price></book>'):format(
    id,
    id,
    id
  )
end
local catalogue_text = "<catalogue>" .. table.concat(catalogue, "\n") .. "</catalogue>"

local function parse_xml()
  assert(#xml.basic_parse(catalogue_text) == #catalogue)
end

---@param depth integer
---@return table
local function grow(depth)
  return depth == 0 and {} or { grow(depth - 1), grow(depth - 1) }
end

---@param tree table
---@return integer
local function count(tree)
  return tree[1] and 1 + count(tree[1]) + count(tree[2]) or 1
end

local function trees()
  count(grow(12))
end

local function concatenation()
  local text
  for index = 1, 5000 do
    text = "item " .. index .. ", " .. (text and #text or 0)
  end
end

local function closures()
  local sum = 0
  for index = 1, 10000 do
    sum = sum + (function()
      return index
    end)()
  end
end

---Each step resumes the next `turns` of 10,000 coroutines from C, and each of those calls `work`.
---@param work fun()
---@param turns integer
---@return bench.Workload
local function resumed_from_c(work, turns)
  local crowd, resumed = {}, 0
  local function entity()
    while true do
      coroutine.yield()
      work()
    end
  end
  return {
    allocates = true,
    step = function()
      resumed = require("probes").resume_next(crowd, resumed, turns)
    end,
    surround = function(body)
      for index = 1, 10000 do
        crowd[index] = coroutine.create(entity)
        coroutine.resume(crowd[index])
      end
      body()
    end,
  }
end

local function echo()
  local ball = 0
  while true do
    ball = coroutine.yield(ball + 1)
  end
end

local function ping_pong()
  local partner, ball = coroutine.wrap(echo), 0
  for _ = 1, 20000 do
    ball = partner(ball)
  end
end

---@param body fun()
local function directly(body)
  body()
end

---@param body fun()
local function deep_in_the_stack(body)
  ---@param depth integer
  local function descend(depth)
    if depth == 0 then
      body()
    else
      descend(depth - 1)
    end
  end
  descend(10000)
end

---@param body fun()
local function among_coroutines(body)
  local crowd = {}
  for index = 1, 100000 do
    crowd[index] = coroutine.create(echo)
    coroutine.resume(crowd[index])
  end
  body()
  assert(coroutine.status(crowd[#crowd]) == "suspended")
end

---The coroutines of a server: each has a label, and waits two calls deep.
---@type thread[]
local requests, next_request = {}, 0

---@param body fun()
local function among_requests(body)
  local label = require("lprof").label
  ---@param route string
  local function serve(route)
    label("route", route)
    echo()
  end
  for index = 1, 100000 do
    requests[index] = coroutine.create(serve)
    assert(coroutine.resume(requests[index], "/" .. index % 10))
  end
  body()
end

local function resume_requests()
  for _ = 1, 200 do
    next_request = next_request % #requests + 1
    coroutine.resume(requests[next_request], fibonacci(10))
  end
end

---@type table<string, bench.Workload>
return {
  ["recursion"] = { step = recursion, surround = directly },
  ["dkjson"] = { step = round_trip, surround = directly, allocates = true },
  ["Penlight XML"] = { step = parse_xml, surround = directly, allocates = true },
  ["binary trees"] = { step = trees, surround = directly, allocates = true },
  ["concatenation"] = { step = concatenation, surround = directly, allocates = true },
  ["closures"] = { step = closures, surround = directly, allocates = true },
  ["trees, resumed from C"] = resumed_from_c(function()
    count(grow(6))
  end, 64),
  ["dkjson, resumed from C"] = resumed_from_c(function()
    json.decode(json.encode(document[1]))
  end, 50),
  ["ping-pong"] = { step = ping_pong, surround = directly },
  ["depth 10,000"] = { step = recursion, surround = deep_in_the_stack },
  ["100,000 coroutines"] = { step = ping_pong, surround = among_coroutines },
  ["recursion, 100,000 waiting"] = { step = recursion, surround = among_requests },
  ["trees, 100,000 waiting"] = { step = trees, surround = among_requests, allocates = true },
  ["100,000 taking turns"] = { step = resume_requests, surround = among_requests },
}
