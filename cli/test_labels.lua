-- The labels of lprof.busted: `test` has the running test's full name, and `test_file` its file.

local label = require("lprof").label

-- Specs may put spies in place of the globals.
local ipairs, tostring = ipairs, tostring

-- busted announces a test only after its before_each, so what surrounds the tests goes to their block.
local AROUND_TESTS = "(set-up)"

---@class lprof.busted.Element A file, a block or a test.
---@field descriptor string
---@field name? any

---@param busted table
return function(busted)
  local parent_of, subscribe = busted.parent, busted.subscribe

  ---Joins the names as busted's own reports do.
  ---@param block lprof.busted.Element? The innermost around it.
  ---@param name string
  ---@return string
  local function full_name(block, name)
    while block and block.descriptor ~= "file" and block.descriptor ~= "suite" do
      name = tostring(block.name or block.descriptor) .. " " .. name
      block = parent_of(block)
    end
    return name
  end

  ---@param event string[]
  ---@param action fun(element: lprof.busted.Element, parent: lprof.busted.Element?)
  local function on(event, action)
    subscribe(event, function(element, parent)
      action(element, parent)
      return nil, true
    end, { priority = 1 })
  end

  local function follow_tests()
    on({ "file", "start" }, function(file)
      label("test_file", tostring(file.name))
      label("test", AROUND_TESTS)
    end)
    on({ "describe", "start" }, function(block)
      label("test", full_name(block, AROUND_TESTS))
    end)
    on({ "test", "start" }, function(test, block)
      label("test", full_name(block, tostring(test.name or test.descriptor)))
    end)
    for _, kind in ipairs({ "test", "describe" }) do
      on({ kind, "end" }, function(_, block)
        label("test", full_name(block, AROUND_TESTS))
      end)
    end
    on({ "file", "end" }, function()
      label("test", nil)
      label("test_file", nil)
    end)
  end

  -- A spec file that asks for the assertions has missed the first run's start, and so gets no labels.
  subscribe({ "suite", "start" }, function(_, run)
    if run == 1 then
      follow_tests()
    end
    return nil, true
  end)
end
