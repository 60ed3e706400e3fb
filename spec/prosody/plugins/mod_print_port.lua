-- Says which port the kernel chose for clients, once the server is ready for them.

local portmanager = require "core.portmanager"

module:hook_global("server-started", function()
  local service = portmanager.get_service_at("127.0.0.1", 0)
  io.stdout:write("port ", service and service.server:serverport() or "none", "\n"):flush()
end)
