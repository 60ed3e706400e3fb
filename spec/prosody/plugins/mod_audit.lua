-- A Prosody plugin with a leak. It keeps each chat message until the receipt comes, and for some none ever does.

local stanzas = require "util.stanza"

local pending = {}

module:hook("message/full", function(event)
  local stanza = event.stanza
  local receipt = stanza:get_child("received", "urn:xmpp:receipts")
  if receipt then
    pending[receipt.attr.id] = nil
  elseif stanza.attr.id then
    pending[stanza.attr.id] = { stanza = stanzas.clone(stanza), at = os.time() }
  end
end, 10)
