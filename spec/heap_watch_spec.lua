-- Snapshots when the heap passes a size, and when memory runs out.

local lfs = require "lfs"
local lheap = require "lheap"
local quantities = require "lprof.cli.quantities"
local shell = require "spec.support.shell"
local targets = require "spec.support.targets"
local version = require "spec.support.version"

local MEGABYTE = 1 << 20

-- `fill` holds so many bytes by Lua's own count, in a local, and lets go of them.
local FILL = [[
local function count() return collectgarbage("count") * 1024 end
local function fill(bytes, class)
  local held, meta = nil, { __name = class or "Spike" }
  while count() < bytes do held = setmetatable({ held, ("x"):rep(900) }, meta) end
end
]]

local function run(source, ...)
  local words = { "-m", "heap", "-n", "1", ... }
  words[#words + 1] = shell.script(FILL .. source)
  return targets.result_of("run", table.unpack(words))
end

local function holder(snapshot, class)
  local largest = snapshot:objects({ class = class, limit = 1 })[1]
  local path = largest and snapshot:paths(largest.id)[1]
  return path and path.text
end

-- The files that lprof.auto leaves, in order.
local function auto(settings, source, ...)
  local directory, words = shell.directory(), { ... }
  local script = shell.script(FILL .. "require 'lprof.auto' " .. source)
  local command = { "env", "-C", directory, "LPROF=heap," .. settings, words[1] or shell.LUA }
  table.move(words, 2, #words, #command + 1, command)[#command + 1] = script
  local result, names = shell.run(command), {}
  for name in lfs.dir(directory) do
    names[#names + 1] = name:find("[^.]") and name or nil
  end
  table.sort(names)
  for index, name in ipairs(names) do
    names[index] = assert(lheap.load(directory .. "/" .. name))
  end
  return names, result
end

local function assert_just_above(bytes, snapshot)
  local info = snapshot:info()
  local held = info.bytes + info.external_bytes
  assert.is_true(held > bytes * 0.99 and held < bytes * 1.2, held .. " bytes")
  assert.same({}, info.warnings)
end

describe("--above", function()
  local TIGHT_LOOP = "local held for _ = 1, 6e4 do held = { held } end held = nil collectgarbage()"

  it("says so if other states have taken all the allocator hooks #host", function()
    local nest = shell.script([[
      if require("lalloc").start({ sample_bytes = 1e9 }) then return host.run(("NEST = %q dofile(NEST)"):format(NEST)) end
      require "lprof.auto"]])
    local path, script = shell.path(".lprof"), shell.script(("NEST = %q dofile(NEST)"):format(nest))
    shell.output({ targets.SHARED, script, env = "LPROF=heap,above=2M,output=" .. shell.quote(path) })
    local snapshot = version.scoped(assert(lheap.load(path)))
    assert.is_true(targets.has_warning(snapshot, "could not keep watching the heap (too many allocator hooks"))
  end)

  for where, source in pairs({
    ["in a function"] = "fill(6e6)",
    ["in a coroutine"] = "coroutine.wrap(fill)(6e6)",
    ["in a loop that makes no calls"] = TIGHT_LOOP,
    ["in one array"] = "local held = {} for i = 1, 1 << 18 do held[i] = i end held = nil collectgarbage()",
    ["in a long C call"] = "local _ = { string.unpack(('c999'):rep(1500), ('x'):rep(1.5e6)) }",
    ["under a hook that hardly ever fires"] = "debug.sethook(print, '', 1e9) " .. TIGHT_LOOP,
    ["among much garbage"] = "local held for _ = 1, 6e4 do held = { held } local _ = { 1, 2, 3, 4, 5, 6, 7, 8 } end",
    ["after a finalizer, where no collection may run, has passed the size"] = [[
      local function grow() local held = {} for index = 1, 2300 do held[index] = ("x"):rep(970) end end
      setmetatable({}, { __gc = function() coroutine.wrap(grow)() end })
      collectgarbage() collectgarbage() fill(6e6)]],
    ["after garbage alone has passed the size"] = [[
      collectgarbage("stop") while count() < 7e6 do local _ = ("x"):rep(900) end
      collectgarbage() collectgarbage("restart") fill(6e6)]],
  }) do
    it("catches the heap on its way up " .. where, function()
      local snapshot, result = run(source, "--above", "2M")
      assert_just_above(2 * MEGABYTE, snapshot)
      assert.equal(1, select(2, result.err:gsub("lprof: the heap passed 2.10 MB", "")))
    end)
  end

  for _, mask in ipairs({ "'c'", "'r'", "'l'", "'', 100" }) do
    it("changes nothing for a script with the hook " .. mask, function()
      local source = ([[
        local events = 0
        debug.sethook(function() events = events + 1 end, %s)
        local held = {} for i = 1, 2e4 do held[i] = {} end
        print(events, select(2, debug.gethook()))]]):format(mask)
      local snapshot, result = run(source, "-q", "--above", "500k")
      assert.same(shell.run({ shell.LUA, shell.script(source) }), result)
      assert.is_true(snapshot:info().bytes < 9e5)
    end)
  end

  it("keeps the first passing if that was only by garbage, and says so", function()
    local snapshot = run("collectgarbage('stop') KEPT = {} while count() < 5e6 do local _ = {} end", "--above=2M")
    assert.is_true(targets.has_warning(snapshot, "only with garbage"))
    assert.near(2 * MEGABYTE, snapshot:info().bytes_before, 1e4)
    assert.is_true(snapshot:info().bytes < 1e5)
  end)

  it("says so if the size is never passed, and gives the snapshot at the end", function()
    local snapshot, result = run("local last = { mine = true } fill(2e6)", "--above", "1.5g")
    assert.matches("the heap never passed 1.61 GB; the most that was seen is 2.0%d MB", result.err)
    assert.is_true(targets.has_warning(snapshot, "never seen above"))
    assert.same({ 0, "main chunk -> local last" }, { result.status, holder(snapshot, "{mine}") })
  end)

  it("writes a stream only once", function()
    local script = shell.script(FILL .. "collectgarbage('stop') for _ = 1, 5e4 do local _ = {} end fill(9e6)")
    local out = shell.output({ shell.LPROF, "run", "-qm", "heap", "--above", "2M", "-o", "/dev/stdout", script })
    assert.equal(1, select(2, out:gsub("\x89LPROF", "")))
  end)

  it("says where objects were allocated, given --sample-bytes", function()
    local snapshot = run("fill(3e6)", "--above", "1M", "--sample-bytes", "0")
    assert.equal(4, snapshot:objects({ class = "Spike" })[1].site.line)
  end)

  it("is a setting of lprof.auto, whose last snapshot is marked as one at exit", function()
    local snapshots, result = auto("above=2MB", "collectgarbage() fill(6e6)")
    local above, last = snapshots[#snapshots - 1], snapshots[#snapshots]
    assert_just_above(2e6, above)
    assert.same({ "", false, true }, { result.err, above:info().at_exit, last:info().at_exit })
  end)

  it("is not replaced at exit where lprof.auto has one name for all its files", function()
    assert_just_above(2e6, auto("above=2MB,output=a.lprof", "fill(6e6)")[1])
  end)

  it("works with exec, even if the program is killed afterwards", function()
    local script = shell.script(FILL .. "fill(6e6) host.raise(9)")
    local snapshot, result =
      targets.result_of("exec", "-m", "heap", "--above", "2M", "--sample-bytes", "0", targets.SHARED, script)
    assert_just_above(2 * MEGABYTE, snapshot)
    assert.same({ 9, 4 }, { result.signal, snapshot:objects({ class = "Spike" })[1].site.line })
  end)

  it("has attach wait for the size", function()
    local target = targets.start([[
      print("ready") io.stdout:flush()
      local held = {}
      for i = 1, 4000 do held[i] = ("x"):rep(1000) if i % 10 == 0 then host.wait(0.001) end end
      while true do host.wait(1) end]])
    local snapshot = targets.result_of("attach", "-m", "heap", "--above", "4MB", target.pid)
    assert.is_true(snapshot:info().gc_bytes + snapshot:info().external_bytes > 4e6)
    local never = shell.run({ shell.LPROF, "attach", "-m", "heap", "--above", "1g", "-d", "10ms", target.pid })
    assert.equal(2, never.status)
    assert.matches("never seen above 1.07 GB; its largest size was 4", never.err)
  end)

  it("takes sizes as people type them", function()
    for text, bytes in pairs({
      ["100M"] = 104857600,
      ["100MB"] = 100000000,
      [" 100 mb "] = 100000000,
      ["1.5g"] = 1610612736,
      ["2Gi"] = 2147483648,
      ["1e9"] = 1000000000,
    }) do
      assert.equal(bytes, quantities.bytes(text), text)
    end
    for _, text in ipairs({ "0", "-1M", "much", "1,5G", "99999999999999999G" }) do
      local result = shell.run({ shell.LPROF, "run", "-m", "heap", "--above=" .. text, "-" })
      assert.matches(("--above takes a size such as 4096, 512k or 1M, not '%s'"):format(text), result.err, 1, true)
    end
    assert.matches("does not apply to %-%-mode cpu", shell.run({ shell.LPROF, "run", "--above=1M", "-" }).err)
  end)
end)

describe("a program that runs out of memory", function()
  local CAPPED = shell.HOSTS .. "/capped"

  local function exec(when, source)
    local script = shell.script(FILL .. source)
    local snapshot, result = targets.result_of("exec", "-qm", "heap", CAPPED, when, 3000000, script)
    assert.same(shell.run({ CAPPED, when, 3000000, script }), result)
    return snapshot
  end

  local function ran_out(snapshot)
    return targets.has_warning(snapshot, "shows what held it at that moment")
  end

  for how, source in pairs({
    ["under a host's cap"] = "fill(1e9)",
    ["in a coroutine"] = "assert(coroutine.resume(coroutine.create(fill), 1e9))",
    ["in a string buffer"] = "local held = setmetatable({}, { __name = 'Spike' }) local _ = ('x'):rep(1e7)",
    ["and catches the error"] = "print(pcall(fill, 1e9))",
    ["for the second time"] = "pcall(fill, 1e9, 'Earlier') collectgarbage() fill(1e9)",
  }) do
    it(how .. " leaves a snapshot of what held it, and ends as it would have", function()
      local snapshot = exec("first", source)
      assert.matches("local held$", holder(snapshot, "Spike"))
      assert.is_true(ran_out(snapshot))
    end)
  end

  it("under an allocator that the host sets later leaves one too", function()
    assert.matches("local held$", holder(exec("replace", "fill(1e9)"), "Spike"))
  end)

  it("under a host's wrapper, which stays on top, is told that it may have", function()
    assert.is_true(targets.has_warning(exec("wrap", "fill(1e9)"), "the host's own allocator hid that"))
  end)

  it("is not one whose collection makes room", function()
    local snapshot = exec("first", "collectgarbage('stop') for _ = 1, 2e5 do local _ = {} end")
    assert.same({}, snapshot:info().warnings)
  end)

  it("by one absurd request gets the snapshot of its real work", function()
    local snapshot = exec("first", "pcall(string.rep, 'x', 1e8) KEPT = { work = ('x'):rep(5e5) }")
    assert.equal("KEPT", holder(snapshot, "{work}"))
    assert.is_true(targets.has_warning(snapshot, "ran out of memory earlier"))
  end)

  it("keeps that snapshot under lprof.auto", function()
    local snapshots, result = auto("", "fill(1e9)", CAPPED, "first", 3000000)
    assert.same({ 1, 3, "capped: not enough memory\n" }, { #snapshots, result.status, result.err })
    assert.matches("local held$", holder(snapshots[1], "Spike"))
  end)

  -- The sanitizers need more address space than any such limit gives.
  local it_with_limit = os.getenv("SANITIZE") and pending or it

  local function limited(...)
    return shell.run({ "sh", "-c", 'ulimit -v 28000 && exec "$@"', "sh", ... })
  end

  -- string.rep may fail at its buffer or at its string, and Lua 5.3 has a message for each.
  local LARGE = version.IS_53 and "text .. '.'" or "('x'):rep(2e5)"

  for what, source in pairs({
    ["small objects"] = "local held while true do held = { held, 1, 2, 3, 4, 5, 6, 7 } end",
    ["large strings"] = "local held, text = nil, ('x'):rep(2e5) while true do held = { held, " .. LARGE .. " } end",
    ["strings and a buffer"] = "local held for _ = 1, 52 do held = { held, ('x'):rep(2e5) } end string.rep('x', 3e7)",
  }) do
    it_with_limit("of " .. what .. " under ulimit -v leaves a snapshot of all of them", function()
      local script, output = shell.script(source), shell.path(".lprof")
      local plain, result = limited(shell.LUA, script), limited(shell.LPROF, "run", "-qm", "heap", "-o", output, script)
      assert.same({ 1, plain.err }, { result.status, result.err })
      local snapshot = assert(lheap.load(output))
      local largest = snapshot:objects({ class = "array", limit = 1 })[1]
      assert.matches("^main chunk %-> local held", snapshot:paths(largest.id)[1].text)
      assert.is_true(ran_out(snapshot) and largest.retained + snapshot:info().external_bytes > 10e6)
    end)
  end

  it_with_limit("is no risk to the snapshot of a heap with holes that stays under the limit", function()
    local output = shell.path(".lprof")
    local script = shell.script [[
      KEPT = {}
      for id = 1, 9000 do KEPT[id] = { ("x"):rep(1000) .. id } end
      for id = 1, 9000, 50 do KEPT[id] = KEPT[id][1] end
      collectgarbage()]]
    local result = limited(shell.LPROF, "run", "-qm", "heap", "-o", output, script)
    assert.same({ 0, "" }, { result.status, result.err })
    assert.is_true(assert(lheap.load(output)):info().objects > 17000)
  end)

  it_with_limit("is told the truth if no snapshot can be written", function()
    local script = shell.script("local held while true do held = { held } end")
    local line = 'ulimit -f 0 && "$@" 2>&1'
    local out = limited("sh", "-c", "(" .. line .. ") | cat", "sh", shell.LPROF, "run", "-m", "heap", script).out
    assert.matches("lprof: Lua ran out of memory, but no snapshot of that moment could be written", out)
    assert.does_not.match("debug hook", out)
  end)

  it_with_limit("is told if the limit keeps lprof from reading it from outside", function()
    local target = targets.start("print('ready') io.stdout:flush() while true do host.wait(1) end")
    assert.matches("so little address space", limited(shell.LPROF, "attach", "-m", "heap", target.pid).err)
  end)
end)
