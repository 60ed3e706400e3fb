-- Just enough of an XMPP client to keep a server busy.

local socket = require "socket"

-- Only a server that hangs takes so long.
local PATIENCE = 120
local STREAM = "<stream:stream to='localhost' version='1.0' xmlns='jabber:client' "
  .. "xmlns:stream='http://etherx.jabber.org/streams'>"

---@class prosody.Client
---@field connection table
---@field unread string
---@field requests integer
---@field address string Its full JID.
local Client = {}
Client.__index = Client

---@param format string
---@param ... any
function Client:send(format, ...)
  assert(self.connection:send(format:format(...)))
end

-- Reads up to the end of the pattern.
---@param pattern string
---@return string? capture
function Client:expect(pattern)
  while true do
    local _, last, capture = self.unread:find(pattern)
    if last then
      self.unread = self.unread:sub(last + 1)
      return capture
    end
    assert(#socket.select({ self.connection }, nil, PATIENCE) > 0, "the server did not send " .. pattern)
    self.connection:settimeout(0)
    local text, problem, part = self.connection:receive("*a")
    self.connection:settimeout(PATIENCE)
    assert(#(text or part) > 0 or problem == "timeout", "the server hung up before " .. pattern .. ": " .. self.unread)
    self.unread = self.unread .. (text or part)
  end
end

-- Returns once the server has answered, and so has dealt with all that was sent before.
---@param payload string
function Client:ask(payload)
  self.requests = self.requests + 1
  self:send("<iq type='get' id='request%d'>%s</iq>", self.requests, payload)
  self:expect(("id='request%d'"):format(self.requests))
end

function Client:ping()
  self:ask("<ping xmlns='urn:xmpp:ping'/>")
end

function Client:leave()
  self:send("</stream:stream>")
  self:expect("</stream:stream>")
  self.connection:close()
end

-- Logs in as a new anonymous user.
---@param port integer
---@return prosody.Client
function Client.join(port)
  local self =
    setmetatable({ connection = assert(socket.connect("127.0.0.1", port)), unread = "", requests = 0 }, Client)
  self.connection:setoption("tcp-nodelay", true)
  self:send(STREAM)
  self:expect("</stream:features>")
  self:send("<auth xmlns='urn:ietf:params:xml:ns:xmpp-sasl' mechanism='ANONYMOUS'/>")
  self:expect("<success")
  self:send(STREAM)
  self:expect("</stream:features>")
  self:send("<iq type='set' id='bind'><bind xmlns='urn:ietf:params:xml:ns:xmpp-bind'/></iq>")
  self.address = self:expect("<jid>(.-)</jid>")
  self:ask("<query xmlns='jabber:iq:roster'/>")
  self:send("<presence/>")
  return self
end

return Client
