-- A page of headless Chromium. Its methods are the commands of server.mjs, and raise if the page logs anything.

local dkjson = require "dkjson"

local driver = {}

local PROBE = [[command -v chromium >/dev/null && cd spec/browser &&
  LD_PRELOAD= node -e 'require("playwright-core")' 2>/dev/null && LD_PRELOAD= chromium --version >/dev/null 2>&1]]

---@return boolean
function driver.is_usable()
  return os.execute(PROBE) == true
end

---@return table page
function driver.start()
  local fifo = os.tmpname()
  assert(os.remove(fifo) and os.execute(("mkfifo %q"):format(fifo)))
  -- A sanitizer's runtime must not be preloaded into Node.
  local replies =
    assert(io.popen(('LD_PRELOAD= node spec/browser/server.mjs "$(command -v chromium)" <%q'):format(fifo)))
  -- Open for reading too, so that a server that has died is an error and not a SIGPIPE.
  local commands = assert(io.open(fifo, "r+"))

  local function receive()
    local reply = dkjson.decode((assert(replies:read("l"), "the browser has gone"))) --[[@as table]]
    assert(not reply.problem, reply.problem)
    return reply.value
  end

  receive()
  os.remove(fifo)
  local page = {}
  function page.close()
    commands:close()
    replies:close()
  end
  return setmetatable(page, {
    __close = page.close,
    __index = function(_, name)
      return function(_, ...)
        commands:write(dkjson.encode({ name, ... }) --[[@as string]], "\n"):flush()
        return receive()
      end
    end,
  })
end

return driver
