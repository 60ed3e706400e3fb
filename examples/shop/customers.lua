-- Puts server.lua under load, and then stops it. It reads the server's port from standard input.

local uv = require "luv"

local CUSTOMERS, VISITS = 8, 5
local PATHS = { "/checkout", "/product", "/search" }

local port = assert(math.tointeger(tonumber(io.read("l"))), "the server printed no port")
local answered, seconds, shopping = 0, 0, CUSTOMERS

---@param path string
local function get(path)
  local customer, socket, reply = coroutine.running(), uv.new_tcp(), ""
  socket:connect("127.0.0.1", port, function(problem)
    assert(not problem, problem)
    socket:write(("GET %s HTTP/1.0\r\n\r\n"):format(path))
    socket:read_start(function(_, data)
      if data then
        reply = reply .. data
      else
        socket:close()
        assert(coroutine.resume(customer))
      end
    end)
  end)
  coroutine.yield()
  assert(reply:find("^HTTP/1%.0 200"), "no answer to " .. path)
end

local function shop()
  for _ = 1, VISITS do
    for _, path in ipairs(PATHS) do
      local began = uv.hrtime()
      get(path)
      answered, seconds = answered + 1, seconds + (uv.hrtime() - began) / 1e9
    end
  end
  shopping = shopping - 1
  if shopping == 0 then
    get("/quit")
  end
end

for _ = 1, CUSTOMERS do
  assert(coroutine.resume(coroutine.create(shop)))
end
uv.run()
print(("%d requests took %.2f s in all"):format(answered, seconds))
