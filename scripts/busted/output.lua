-- busted's usual output, and then one plain line of totals.

---@param options table
---@return table handler
return function(options)
  local busted = require "busted"
  local handler = require("busted.outputHandlers." .. options.defaultOutput)(options)
  busted.subscribe({ "exit" }, function()
    local passed, skipped = handler.successesCount, handler.pendingsCount
    local failed = handler.failuresCount + handler.errorsCount
    print(("%d passed, %d failed%s"):format(passed, failed, skipped > 0 and (", %d skipped"):format(skipped) or ""))
    -- busted counts a run of no tests as a success.
    if failed > 0 or passed + skipped == 0 then
      os.exit(1, true)
    end
    return nil, true
  end)
  return handler
end
