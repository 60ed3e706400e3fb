-- Says which port the kernel chose for clients, once the server is ready for them.

local portmanager = require "core.portmanager"

module:hook_global("server-started", function()
  local _, listener = portmanager.get_service_at("127.0.0.1", 0)
  io.stdout:write("port ", listener and select(2, listener:socket():getsockname()) or "none", "\n"):flush()
end)
