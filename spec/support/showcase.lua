-- Writes a page of each kind, with every tab that it can have, and with the long names and large numbers of a real
-- program. Run it in a new interpreter, so that busted's frames stay out.
-- usage: showcase.lua DIRECTORY

local lalloc = require "lalloc"
local lheap = require "lheap"
local lprof = require "lprof"

local directory = assert(...)
local TITLE = "server/main.lua --config deployments/production/europe-west.lua"

local inventory = {}

local ReservationLedgerEntry = { __name = "warehouse.inventory.ReservationLedgerEntry" }
local Session = { __name = "Session" }

function inventory.reserve_every_item_of_the_order(count)
  local entries = {}
  for index = 1, count do
    entries[index] = setmetatable({ quantity = index, label = "item " .. index }, ReservationLedgerEntry) -- costly
  end
  return entries
end

function inventory.describe(entries)
  local lines = {}
  for index, entry in ipairs(entries) do
    lines[index] = ("%8d of %s, which a long line of source puts into words for the customer"):format(
      index,
      entry.label
    )
  end
  return table.concat(lines, "\n") -- a hot line with every colour of text
end

local mod = directory .. "/seasonal_weather_and_forecasts.lua"
assert(io.open(mod, "w"))
  :write("local drops = {}\nfor i = 1, ... do drops[i] = { i } end -- rain\nreturn drops")
  :close()
local forecast = assert(loadfile(mod))
lprof.owner("seasonal_weather_and_forecasts", { source = mod })

local function serve(orders, drops)
  lprof.label("route", orders % 200 == 0 and "/api/v2/customers/:customer/orders/:order/reservations" or "/search")
  lprof.label("tenant", "acme")
  local entries = lprof.zone("reserve the items of an order", inventory.reserve_every_item_of_the_order, orders)
  coroutine.yield()
  lprof.zone("describe", inventory.describe, entries)
  lprof.zone("forecast", forecast, drops)
end

local function play(frames, orders, drops)
  for frame = 1, frames do
    local request = coroutine.wrap(serve)
    request(orders * (frame == 17 and 12 or 1 + frame % 3), drops)
    forecast(drops)
    request()
    lprof.frame()
  end
end

local function save(name, result, options)
  assert(result:save(("%s/%s.html"):format(directory, name), nil, options))
end

local timing = { title = TITLE, clock = "wall", suspended = true, timeline = true, native = true, interval = 0.0002 }
save("time", (lprof.run(timing, play, 40, 500, 2000)))

local allocations = lalloc.run({ title = TITLE }, play, 40, 300, 1000)
save("allocations", allocations)
save("diff", lalloc.run({ title = TITLE }, play, 40, 100, 2500):diff(allocations))

-- A heap that leaks in several ways, some of it outside Lua.
local recording <close> = lalloc.start()
local application = { sessions_by_authentication_token = {}, ledger = { pending_reservations = {} }, textures = {} }
package.loaded["server.application_state"] = application
local series = {}
for round = 1, 4 do
  table.insert(application.ledger.pending_reservations, inventory.reserve_every_item_of_the_order(1500))
  for index = 1, 200 do
    local session = setmetatable({
      history = forecast(5),
      on_close = function()
        return index
      end,
    }, Session)
    application.sessions_by_authentication_token[("token-%d-%d"):format(round, index)] = session
  end
  application.textures[round] = setmetatable({}, { __name = "Texture" })
  lheap.external(application.textures[round], 300000)
  application.forecast, application.report = forecast, ("a long string "):rep(5000 * round)
  series[round] = lheap.snapshot({ title = TITLE })
end
recording:stop()

local last = table.remove(series)
save("snapshot", last)
save("leaks", last, { base = series })
