-- Many ways to allocate, for checking that each lands on its line. Every string is long, so that
-- each round makes it anew: a short one is made only if the collector has freed its twin.

local LONG = ("long"):rep(20)
local sink = {}

local function branches(n)
  local made
  if n % 3 == 0 then
    made = { 1 }
  elseif n % 3 == 1 then
    made = { 2 }
  else
    made = { 3 }
  end
  sink[1] = made
  made = {}
  sink[1] = n % 2 == 0 and made
  made = {}
  return made
end

local function loops(n)
  for i = 1, 3 do
    local point = { x = i, y = n }
    if i > 1 then
      point = { x = n, y = i }
    end
    sink[1] = point
  end
  while n % 4 ~= 0 do
    n = n + 1
    sink[1] = {
      { n },
      { n, n, { deep = true } },
      name = {},
    }
  end
end

local function closures(n)
  local count = n
  sink[1] = function()
    return count
  end
  sink[1] = LONG .. "er"
  sink[1] = LONG .. LONG .. LONG
end

local function growth(n)
  local array = {}
  local hash = {}
  for i = 1, n % 9 do
    array[i] = i
    hash[-i] = i
  end
  hash.field = true
  table.insert(array, n)
end

local function varargs(...)
  local all = { ... }
  local packed = table.pack(...)
  return all, packed
end

local function c_functions(n)
  sink[1] = LONG:upper()
  sink[1] = ("%s %d"):format(LONG, n)
  sink[1] = LONG:rep(20)
  sink[1] = coroutine.create(varargs)
end

return function()
  for n = 1, 200 do
    branches(n)
    loops(n)
    closures(n)
    growth(n)
    varargs(n, n, n)
    c_functions(n)
  end
end
