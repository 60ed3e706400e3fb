-- Runs Debian's Prosody under lprof.auto, for clients on this machine alone.

local Client = require "spec.prosody.client"
local lfs = require "lfs"
local shell = require "spec.support.shell"
local targets = require "spec.support.targets"

local PACKAGE = shell.BUILD .. "/packages/prosody"
-- Only a server that never writes its snapshot takes so long.
local PATIENCE = 120

local CONFIGURATION = [[
  run_as_root = true
  data_path = %q
  plugin_paths = { %q }
  log = { warn = %q }
  interfaces, c2s_ports, s2s_ports = { "127.0.0.1" }, { 0 }, {}
  modules_enabled = { "saslauth", "roster", "disco", "ping", "audit", "print_port" }
  modules_disabled = { "s2s", "s2s_auth_certs", "offline" }
  network_settings = { nagle = false }
  c2s_require_encryption = false
  authentication, storage = "anonymous", "memory"
  VirtualHost "localhost"
]]

---@class prosody.Server
---@field directory string
---@field port integer
---@field snapshots string[] Their files, oldest first.
local Server = {}
Server.__index = Server

-- Prosody's command starts with the four directories that its configure script fills in. Nothing else is changed.
---@param directory string
---@return string path
local function relocated_command(directory)
  local source = assert(shell.read(PACKAGE .. "/usr/bin/prosody"), "run this with `make prosody`")
  source = source:gsub("\n(CFG_%u+DIR)='(.-)'", function(name, path)
    return ("\n%s=%q"):format(name, PACKAGE .. path)
  end)
  return shell.write(directory .. "/prosody", source)
end

-- The server is ended with the spec.
---@param directory string For its files, in place of any that are there.
---@return prosody.Server
function Server.start(directory)
  shell.output { "rm", "-rf", directory }
  shell.output { "mkdir", "-p", directory .. "/certs" }
  local plugins = lfs.currentdir() .. "/spec/prosody/plugins"
  local configuration = CONFIGURATION:format(directory, plugins, directory .. "/log")
  local process = targets.launch {
    "env",
    ("LPROF=heap,sample_bytes=4k,trigger=%s/trigger,output=%s/heap-%%n.lprof"):format(directory, directory),
    "PROSODY_CONFIG=" .. shell.write(directory .. "/prosody.cfg.lua", configuration),
    shell.LUA,
    "-l",
    "lprof.auto",
    relocated_command(directory),
    "--no-daemonize",
  }
  local output = ""
  local port
  repeat
    local line = process:line()
    assert(
      line and line ~= "port none",
      "Prosody did not start:\n" .. output .. (shell.read(directory .. "/log") or "")
    )
    output, port = output .. line .. "\n", line:match("^port (%d+)$")
  until port
  return setmetatable({ directory = directory, port = tonumber(port), snapshots = {} }, Server)
end

---@return prosody.Client
function Server:join()
  return Client.join(self.port)
end

-- lprof removes the trigger when the snapshot is written. That needs Lua to run, which the client sees to.
---@param client prosody.Client
function Server:take_snapshot(client)
  local trigger, began = shell.write(self.directory .. "/trigger", ""), os.time()
  while lfs.attributes(trigger) do
    assert(os.time() - began < PATIENCE, "the trigger was not answered")
    client:ping()
    require("socket").sleep(0.01)
  end
  table.insert(self.snapshots, ("%s/heap-%d.lprof"):format(self.directory, #self.snapshots + 1))
end

return Server
