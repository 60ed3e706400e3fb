-- The leak verdict on random programs. LEAK_SEEDS=N runs more of them, and `make planted SEED=N` shows one.

local shell = require "spec.support.shell"

local SEEDS = assert(math.tointeger(tonumber(os.getenv("LEAK_SEEDS") or "24")), "LEAK_SEEDS must be a whole number")

local PROGRAM = [[
  local planted = require "spec.support.planted"
  local plan = planted.plan(%d, %s)
  return planted.judge(plan, planted.run(plan))
]]

-- Returns the faults of the books and of the verdicts, a line for each seed that has one.
local function try_seeds(has_leaks)
  local books, verdicts = {}, {}
  for seed = 1, SEEDS do
    local faults = shell.evaluate(PROGRAM:format(seed, has_leaks))
    books[#books + 1] = faults.books and ("seed %d: %s"):format(seed, faults.books)
    verdicts[#verdicts + 1] = faults.verdict and ("seed %d: %s"):format(seed, faults.verdict)
  end
  return books, verdicts
end

local function assert_at_most(allowed, faults)
  assert(#faults <= allowed, ("%d of %d seeds fail:\n%s"):format(#faults, SEEDS, table.concat(faults, "\n")))
end

describe(("in %d random programs"):format(SEEDS), function()
  for _, has_leaks in ipairs { true, false } do
    describe(has_leaks and "with leaks planted" or "with nothing planted", function()
      local books, verdicts
      lazy_setup(function()
        books, verdicts = try_seeds(has_leaks)
      end)

      it("the books balance against Lua's own count", function()
        assert_at_most(0, books)
      end)

      if has_leaks then
        it("the largest leak is the first row in 99%, with its bytes within 5%", function()
          assert_at_most(SEEDS // 100, verdicts)
        end)
      else
        it("no steady row is over 1% of the heap", function()
          assert_at_most(0, verdicts)
        end)
      end
    end)
  end
end)
