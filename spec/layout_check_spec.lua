local shell = require "spec.support.shell"

describe("the check at load, given one wrong fact about Lua's layout, #host", function()
  local tries = {}

  lazy_setup(function()
    local printed = shell.output({ shell.HOSTS .. "/wrong_facts" })
    for name, right, tried, outcome in printed:gmatch("(%S+) (%S+) (%S+) (%S+)\n") do
      tries[#tries + 1] = { name = name, right = tonumber(right), tried = tonumber(tried), outcome = outcome }
    end
    -- A wrong offset may find the right byte in an address by chance, but not in two processes.
    local again = shell.output({ shell.HOSTS .. "/wrong_facts" })
    for _, try in ipairs(tries) do
      try.refused = try.outcome == "refused"
        or again:find(("\n%s %d %d refused"):format(try.name, try.right, try.tried), 1, true)
    end
    assert.is_true(#tries > 700)
  end)

  local function tries_where(matches)
    local found = {}
    for _, try in ipairs(tries) do
      found[#found + 1] = matches(try) and ("%s = %d"):format(try.name, try.tried) or nil
    end
    return found
  end

  local function is_bit_or_mask(name)
    return name:find("_IS_")
      or name:find("^CALL_IN_")
      or name:find("_MASK$")
      or name:find("^MARKS_")
      or name:find("^PROTO_.*VARARG")
      or name == "HASH_EXTRA_FROM"
  end

  -- A bit moves by one place, and a field by its alignment. Other changes may leave every answer right.
  local function could_happen(try)
    if is_bit_or_mask(try.name) and try.name ~= "THREAD_HOOK_MASK" then
      return try.tried == try.right * 2 or try.tried == try.right // 2
    end
    local distance = math.abs(try.tried - try.right)
    return distance > 0 and distance <= 8 and (try.right % 8 ~= 0 or try.right == 0 or distance > 1)
  end

  it("accepts the right ones", function()
    assert.same(
      {},
      tries_where(function(try)
        return try.tried == try.right and try.outcome ~= "accepted"
      end)
    )
  end)

  it("never crashes or hangs", function()
    assert.same(
      {},
      tries_where(function(try)
        return try.outcome == "crashed"
      end)
    )
  end)

  it("refuses every change that a patch could make", function()
    assert.same(
      {},
      tries_where(function(try)
        -- Stock Lua shares no objects, so only a host's own headers can give that age.
        return could_happen(try) and not try.refused and try.name ~= "AGE_SHARED"
      end)
    )
  end)
end)
