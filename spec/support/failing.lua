-- For scripts that spec/hosts/faulty.c runs: fails each allocation or write of an action in turn.

local host = rawget(_G, "host")

local failing = {}

-- What went wrong, and how many failures were tried.
failing.outcome = { faults = {}, tried = 0 }

-- A single failure shows an error that is ignored, and a lasting one a clean-up that needs memory. Lua tries again
-- after a single one, so it gets only the lasting kind.
local ONCE, LASTING = 0, 1
local PERIODS = { own = { ONCE, LASTING }, lua = { LASTING }, write = { ONCE } }
local CAUSES = { "Cannot allocate memory", "not enough memory", "No space left" }

local function is_clear(problem)
  for _, cause in ipairs(CAUSES) do
    if tostring(problem):find(cause, 1, true) then
      return true
    end
  end
  return false
end

local function equal(left, right)
  if type(left) ~= "table" or type(right) ~= "table" then
    return left == right
  end
  for key, value in pairs(left) do
    if not equal(value, right[key]) then
      return false
    end
  end
  for key in pairs(right) do
    if left[key] == nil then
      return false
    end
  end
  return true
end

-- A profile or a snapshot stands for its file, and is closed.
local function plain(result)
  if type(result) ~= "userdata" then
    return result
  end
  local file = assert(result:render("native"))
  result:close()
  return file
end

local function note(name, what, turn, complaint)
  local faults = failing.outcome.faults
  faults[#faults + 1] = ("%s, when %s fails at %d: %s"):format(name, what, turn, complaint)
end

-- Runs `action(prepare())` until no failure is left to try. It must raise or return a clear error, or give a result of
-- which `judge(result, prepared)` has no complaint. After an error, `judge` gets nil.
function failing.judged(what, name, action, judge, prepare)
  for _, period in ipairs(PERIODS[what]) do
    local turn = 0
    repeat
      turn = turn + 1
      local prepared = prepare and prepare()
      local result, problem, has_failed = host.fail_in(what, turn, period, action, prepared)
      local complaint = judge(result, prepared)
      if not result and not (has_failed and is_clear(problem)) then
        complaint = ("the error is '%s'"):format(problem)
      end
      if complaint then
        note(name, what, turn, complaint)
      end
    until not has_failed
    failing.outcome.tried = failing.outcome.tried + turn - 1
    if turn == 1 then
      note(name, what, turn, "nothing was there to fail")
    end
  end
  collectgarbage()
end

-- The result must be the same as without failures. So must that of a second try after an error, since what `prepare`
-- gives may keep half of an analysis. That is one handle, or a list of them.
function failing.same(what, name, action, prepare)
  local expected = plain(assert(action(prepare and prepare())))
  failing.judged(what, name, action, function(result, prepared)
    local complaint = result and "the result differs" or "a second try differs"
    local is_same = not (result or prepared) or equal(expected, plain(result or action(prepared)))
    for _, handle in ipairs(type(prepared) == "table" and prepared or { prepared }) do
      handle:close()
    end
    return not is_same and complaint or nil
  end, prepare)
end

-- The same for each of `calls`, which are a method's name and its arguments. `object` may be a function that makes one.
function failing.methods(what, name, object, calls)
  for index, call in ipairs(calls) do
    local prepare = type(object) == "function" and object or nil
    failing.same(what, ("%s: %s (%d)"):format(name, call[1], index), function(prepared)
      local self = prepared or object
      return self[call[1]](self, table.unpack(call, 2))
    end, prepare)
  end
end

return failing
