-- The definitions in types/ say what the modules have, take and return, and nothing else.

local lfs = require "lfs"
local shell = require "spec.support.shell"

local modules = { lprof = require "lprof", lalloc = require "lalloc", lheap = require "lheap" }
local lalloc, lheap, lprof = modules.lalloc, modules.lheap, modules.lprof

-- By name: a class's `parents` and `fields`, an alias's type, and a function's `params` and first `result`.
local classes, aliases, functions = {}, {}, {}

-- A type ends at the first space outside its brackets.
local function type_in(text)
  return text:sub(1, #text
    :gsub("%b{}", function(inner)
      return ("x"):rep(#inner)
    end)
    :gsub(", ", ",,")
    :match("^%S*"))
end

for module in pairs(modules) do
  local class, names, declared = nil, {}, { params = {} }
  for line in shell.read("types/" .. module .. ".lua"):gsub("\n%-%-%-|", "|"):gmatch("[^\n]+") do
    local tag, rest = line:match("^%-%-%-@(%a+) (.*)")
    local name, optional, text = (rest or ""):match("^([%w_.]*)(%??)[:| ]* ?(.*)")
    local holder, method = line:match("^function (%a+)[.:]([%w_]+)")
    if tag == "class" then
      class, classes[name] = name, { parents = text, fields = {} }
    elseif tag == "field" then
      classes[class].fields[name] = type_in(text) .. optional
    elseif tag == "alias" then
      aliases[name] = text:gsub("| ", "|")
    elseif tag == "param" then
      table.insert(declared.params, { name = name, type = type_in(text) })
    elseif tag == "return" then
      declared.result = declared.result or type_in(rest)
    elseif line:find("^local %a+ = {}") then
      names[line:match("^local (%a+)")] = class
    elseif holder then
      functions[names[holder] .. "." .. method], declared = declared, { params = {} }
    end
  end
end

-- The fields of a class with those that it inherits, or of a table's literal type.
local function fields_of(kind)
  local fields = {}
  for name, optional, text in (kind:match("^{(.*)}$") or ""):gmatch("([%w_]+)(%??): ([^, ]+)") do
    fields[name] = text .. optional
  end
  for parent in (classes[kind] and classes[kind].parents or ""):gmatch("[%w.]+") do
    for name, text in pairs(fields_of(parent)) do
      fields[name] = text
    end
  end
  for name, text in pairs(classes[kind] and classes[kind].fields or {}) do
    fields[name] = text
  end
  return fields
end

local function set_of(text, pattern, set)
  set = set or {}
  for word in text:gmatch(pattern) do
    set[word] = true
  end
  return set
end

local function keys_of(fields)
  local keys = {}
  for key in pairs(fields) do
    keys[key] = true
  end
  return keys
end

local function fixture(name)
  local path = ("spec/fixtures/%s.lprof"):format(name)
  return lprof.load(path) or assert(lheap.load(path))
end

describe("the definitions in types/", function()
  local profile, snapshot = fixture("v2-alloc"), fixture("v2-heap-sites")
  local holders =
    { lprof = lprof, lalloc = lalloc, lheap = lheap, ["lprof.Profile"] = profile, ["lheap.Snapshot"] = snapshot }

  it("have the functions of each module and the methods of each handle", function()
    local handles =
      { profile, snapshot, lalloc.start(), lprof.zone("types"), lheap.dump(shell.path(), { fork = true }) }
    local found = {}
    for name, module in pairs(modules) do
      for key, value in pairs(module) do
        found[name .. "." .. key] = fields_of(name)[key] ~= type(value) or nil
      end
    end
    for index, name in ipairs({ "lprof.Profile", "lheap.Snapshot", "lprof.Recording", "lprof.Zone", "lheap.Dump" }) do
      for key in pairs(getmetatable(handles[index]).__index or handles[index]) do
        found[name .. "." .. key] = true
      end
    end
    for index = 3, #handles do
      handles[index]:close()
    end
    assert.same(keys_of(functions), found)
  end)

  -- What comes before the options, by the parameter's name.
  local ARGUMENTS = { format = "text", path = shell.path(), name = "x", text = "x", id = 1, value = {} }

  -- The error for a wrong option lists the right ones.
  local function complaint(name, options, subject)
    local holder, key = name:match("^(.*)%.(.*)$")
    subject = subject or holders[holder]
    local arguments = { type(subject) == "userdata" and subject or nil }
    for _, param in ipairs(functions[name].params) do
      local is_options = param.name == "options" or param.name == "runs"
      arguments[#arguments + 1] = is_options and options
        or ARGUMENTS[param.name]
        or param.name == "f" and os.time
        or subject
    end
    local returned, problem = pcall(subject[key], table.unpack(arguments))
    assert.is_false(returned, name)
    return problem
  end

  it("have each function's options, and each option's choices", function()
    local checked = 0
    for name, declared in pairs(functions) do
      for _, param in ipairs(declared.params) do
        local fields = (param.name == "options" or param.name == "runs") and fields_of(param.type)
        if fields then
          local known = complaint(name, { sundial = true }):match("%(expected (.*)%)"):gsub(" or ", " ")
          assert.same(keys_of(fields), set_of(known, "[%w_]+"), name)
          checked = checked + 1
        end
        for option, kind in pairs(fields or {}) do
          local choices = aliases[kind:match("[^?]*")] or kind
          if choices:find('^"') then
            local known = complaint(name, { [option] = "" })
            known = known .. (option == "metric" and complaint(name, { metric = "" }, fixture("v2-cpu")) or "")
            known = known:gsub("option '%w+'", ""):gsub("not ''", "")
            assert.same(set_of(choices, '"(.-)"'), set_of(known, "'(.-)'"), name .. " " .. option)
          end
        end
      end
    end
    assert.is_true(checked > 30)
  end)

  it("have the formats", function()
    for alias, results in pairs({ ["lprof.Format"] = { profile, fixture("v2-cpu") }, ["lheap.Format"] = { snapshot } }) do
      local known = {}
      for _, result in ipairs(results) do
        set_of(select(2, pcall(result.render, result, "")):match("%(expected (.*)%)"):gsub(" or ", " "), "%a+", known)
      end
      assert.same(set_of(aliases[alias], '"(.-)"'), known)
    end
  end)

  it("have every field of every result, and each is in some result", function()
    local unseen, seen = {}, {}

    -- The class that declares a field, which may be an ancestor.
    local function home(kind, key)
      for parent in (classes[kind] and not classes[kind].fields[key] and classes[kind].parents or ""):gmatch("[%w.]+") do
        if fields_of(parent)[key] then
          return home(parent, key)
        end
      end
      return kind .. " " .. key
    end

    local function check(kind, value, where)
      if value == nil and kind:find("%?$") then
        return
      end
      kind = kind:gsub("%?$", "")
      kind = aliases[kind] or kind
      local key_kind, item_kind = kind:match("^table<(.-), (.*)>$")
      if key_kind or kind:find("%[%]$") then
        for key, item in pairs(assert(value, where)) do
          check(key_kind or "integer", key, where)
          check(item_kind or kind:sub(1, -3), item, where .. "[]")
        end
      elseif classes[kind] or kind:find("^{") then
        local fields = fields_of(kind)
        for key in pairs(assert(value, where)) do
          assert(fields[key], ("%s has %s, which %s lacks"):format(where, key, kind))
        end
        for key, field_kind in pairs(fields) do
          local field = home(kind, key)
          seen[field] = seen[field] or value[key] ~= nil
          unseen[field] = not seen[field] or nil
          check(field_kind, value[key], where .. "." .. key)
        end
      elseif
        not (kind == type(value) or kind == math.type(tonumber(value) or 0.5) or kind == "true" and value == true)
      then
        assert(set_of(kind, '"(.-)"')[value], ("%s is %s, not %s"):format(where, value, kind))
      end
    end

    local function call(class, subject, method, ...)
      local name = class .. "." .. method
      check(functions[name].result, subject[method](subject, ...), name)
    end

    local function query_profile(result)
      for method in ("info functions lines tree timeline types owners labels zones frames heap_sizes"):gmatch("%S+") do
        call("lprof.Profile", result, method)
      end
      call("lprof.Profile", result, "tree", { fold = true })
      for _, row in ipairs(result:functions({ limit = 3 })) do
        call("lprof.Profile", result, "callers", row.name)
        call("lprof.Profile", result, "callees", row.name)
      end
    end

    local function query_snapshot(result, earlier)
      for method in ("info types classes clusters objects tree owners"):gmatch("%S+") do
        call("lheap.Snapshot", result, method)
      end
      call("lheap.Snapshot", result, "find", "e")
      for _, row in ipairs(result:objects({ limit = 10 })) do
        call("lheap.Snapshot", result, "object", row.id)
        call("lheap.Snapshot", result, "paths", row.id)
      end
      for _, method in ipairs({ "diff", "leaks", "balance" }) do
        call("lheap.Snapshot", result, method, earlier)
      end
    end

    for file in lfs.dir("spec/fixtures") do
      local result = file:find("%.lprof$") and fixture(file:sub(1, -7))
      local query = result and (result.objects and query_snapshot or query_profile)
      if query then
        query(result, fixture("v2-heap-exec"))
      end
    end

    -- What no fixture has: recursion, a last frame, the margins of rows, and leaks of closures and moves over a series.
    local function descend(levels)
      return levels > 0 and { descend(levels - 1) }
    end
    local recording = lalloc.start()
    lprof.zone("types", descend, 3)
    lprof.frame()
    call("lprof.Recording", recording, "last_frame")
    local run = recording:stop()
    query_profile(run)
    query_profile(lprof.compare({ base = { profile, run }, new = { run, run } }))

    local directory = shell.directory()
    shell.lua(
      [[local directory, kept = ..., {}
      function keep(value) kept[#kept + 1] = value end
      OLD = {}
      for index = 1, 100 do OLD[index] = { ("x"):rep(200 + index) } end
      coroutine.wrap(function()
        local held = {}
        for round = 1, 3 do
          require("lheap").dump(directory .. "/" .. round)
          for index = 1, 50 do keep(function() return index end) held[#held + 1] = {} end
          NEW, OLD = NEW or OLD, nil
        end
      end)()]],
      directory
    )
    local last = lheap.load(directory .. "/3")
    query_snapshot(last, { lheap.load(directory .. "/1"), lheap.load(directory .. "/2") })
    for _, row in ipairs(last:objects({ class = "thread" })) do
      call("lheap.Snapshot", last, "object", row.id)
    end
    check(functions["lheap.why"].result, lheap.why(classes), "lheap.why")
    assert.same({}, unseen)
  end)
end)
