-- A page of a headless browser. Its methods are the commands of server.mjs, and raise if the page logs anything.
-- The browser is Chromium, or Firefox with LPROF_BROWSER=firefox.

local dkjson = require "dkjson"

local driver = {}

local FINDERS = { chromium = "command -v chromium", firefox = "command -v firefox-esr || command -v firefox" }
local CHOSEN = os.getenv("LPROF_BROWSER")

driver.browser = CHOSEN or "chromium"
local EXECUTABLE = ('"$(%s)"'):format((assert(FINDERS[driver.browser], "LPROF_BROWSER must be chromium or firefox")))

local PROBE = [[cd spec/browser && export LD_PRELOAD= &&
  node -e 'require("playwright-core")' 2>/dev/null && %s --version >/dev/null 2>&1]]

---Whether to run the specs. A browser that was asked for by name has to work, so its specs are never skipped.
---@return boolean
function driver.is_usable()
  return CHOSEN ~= nil or os.execute(PROBE:format(EXECUTABLE)) == true
end

---@return table page
function driver.start()
  local fifo = os.tmpname()
  assert(os.remove(fifo) and os.execute(("mkfifo %q"):format(fifo)))
  -- A sanitizer's runtime must not be preloaded into Node.
  local server = ("LD_PRELOAD= node spec/browser/server.mjs %s %s <%q"):format(driver.browser, EXECUTABLE, fifo)
  local replies = assert(io.popen(server))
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
