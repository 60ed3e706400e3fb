-- The leak verdict on a real server. `make prosody` runs this, and leaves the snapshots in BUILD/prosody.

local Server = require "spec.prosody.server"
local lheap = require "lheap"
local shell = require "spec.support.shell"
local version = require "spec.support.version"

local CLIENTS, ROUNDS, MESSAGES_IN_A_ROUND = 30, 4, 1000
local MESSAGE = "<message type='chat' to='%s' id='%s'><body>%s</body><request xmlns='urn:xmpp:receipts'/></message>"
local RECEIPT = "<message to='%s'><received xmlns='urn:xmpp:receipts' id='%s'/></message>"

-- Clients chat, change their status, and come and go. Returns how many messages got no receipt.
local function run_round(server, clients, round)
  local unanswered = 0
  for number = 1, MESSAGES_IN_A_ROUND do
    local seat = number % #clients + 1
    local sender, recipient = clients[seat], clients[(number * 7 + round) % #clients + 1]
    local id = ("message%dx%d"):format(round, number)
    sender:send(MESSAGE, recipient.address, id, id .. (" and so on"):rep(number % 20))
    recipient:expect(("id='%s'"):format(id))
    if number % 4 == 0 then
      unanswered = unanswered + 1
    else
      recipient:send(RECEIPT, sender.address, id)
      sender:expect("<received")
    end
    if number % 11 == 0 then
      sender:send("<presence><status>busy with %s</status></presence>", id)
      sender:ask("<query xmlns='http://jabber.org/protocol/disco#info'/>")
    elseif number % 23 == 0 then
      sender:leave()
      clients[seat] = server:join()
    end
  end
  return unanswered
end

describe("a leak in a plugin of Prosody, under load", function()
  it("is the first row, and names the plugin's file", function()
    local server, clients, leaked = Server.start(shell.BUILD .. "/prosody"), {}, 0
    for seat = 1, CLIENTS do
      clients[seat] = server:join()
    end
    run_round(server, clients, 0)
    server:take_snapshot(clients[1])
    for round = 1, ROUNDS do
      leaked = leaked + run_round(server, clients, round)
      -- A crowd arrives, and most of it stays. That takes more memory than the leak, but is none.
      for _ = 1, round == 2 and 10 * CLIENTS or 0 do
        table.insert(clients, server:join())
      end
      for _ = 1, round == 3 and CLIENTS or 0 do
        table.remove(clients):leave()
      end
      server:take_snapshot(clients[1])
    end

    local report = shell.output { shell.LPROF, "leaks", "-n", "5", table.unpack(server.snapshots) }
    print("\n" .. report)
    local series = {}
    for number, path in ipairs(server.snapshots) do
      series[number] = version.scoped(assert(lheap.load(path)))
    end
    local first = table.remove(series):leaks(series)[1]
    assert.matches("upvalue pending", first.path, 1, true)
    assert.matches("mod_audit%.lua$", first.holder.source)
    assert.is_true(first.steady)
    assert.equal(leaked, first.count)
    assert.matches("mod_audit.lua", report:match("[^\n]*held by[^\n]*"), 1, true)
  end)
end)
