-- A small HTTP server on luv, with a coroutine for each request. It prints its port. docs/servers.md profiles it.

local lprof = require "lprof"
local uv = require "luv"

local LONGEST_LIFE_MS = 60000

---@param milliseconds integer
local function wait_for_reply(milliseconds)
  local request, timer = coroutine.running(), uv.new_timer()
  uv.update_time()
  timer:start(milliseconds, 0, function()
    timer:close()
    assert(coroutine.resume(request))
  end)
  coroutine.yield()
end

local function query_database()
  local zone = lprof.zone("database")
  wait_for_reply(2)
  zone:close()
end

-- The shop has one connection to its bank. The first in this queue is using it.
local bank_queue = {}

local function take_connection()
  bank_queue[#bank_queue + 1] = coroutine.running()
  if #bank_queue > 1 then
    coroutine.yield()
  end
end

local function release_connection()
  table.remove(bank_queue, 1)
  if bank_queue[1] then
    assert(coroutine.resume(bank_queue[1]))
  end
end

local function charge_card()
  local zone = lprof.zone("payment")
  take_connection()
  wait_for_reply(15)
  release_connection()
  zone:close()
end

local catalogue = {}
for index = 1, 10000 do
  catalogue[index] = ("Teapot number %d"):format(index)
end

---@param word string
---@return integer
local function count_matches(word)
  local count = 0
  for _, name in ipairs(catalogue) do
    count = count + (name:lower():find(word, 1, true) and 1 or 0)
  end
  return count
end

local listener = uv.new_tcp()

---@type table<string, fun(): string>
local routes = {
  ["/product"] = function()
    query_database()
    return catalogue[1]
  end,
  ["/search"] = function()
    return count_matches("77") .. " found"
  end,
  ["/checkout"] = function()
    query_database()
    charge_card()
    return "Thank you"
  end,
  ["/quit"] = function()
    listener:close()
    return "Closed"
  end,
}

---@param peer table
---@param path string?
local function handle(peer, path)
  local route = routes[path]
  lprof.label("route", route and path or "unknown")
  local status, body = route and "200 OK" or "404 Not Found", route and route() or ""
  peer:write(("HTTP/1.0 %s\r\nContent-Length: %d\r\n\r\n%s"):format(status, #body, body), function()
    peer:close()
  end)
end

local function accept()
  local peer, request = uv.new_tcp(), ""
  listener:accept(peer)
  peer:read_start(function(_, data)
    if not data then
      return peer:close()
    end
    request = request .. data
    if request:find("\r\n\r\n") then
      peer:read_stop()
      assert(coroutine.resume(coroutine.create(handle), peer, request:match("^GET (%S+)")))
    end
  end)
end

assert(listener:bind("127.0.0.1", 0))
assert(listener:listen(128, accept))
io.stdout:write(listener:getsockname().port, "\n"):flush()

-- It ends after /quit, or else after a minute.
local lifetime = uv.new_timer()
lifetime:start(LONGEST_LIFE_MS, 0, os.exit)
lifetime:unref()
uv.run()
