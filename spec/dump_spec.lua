local envelope = require "spec.support.envelope"
local heaps = require "spec.support.heaps"
local lfs = require "lfs"
local lheap = require "lheap"
local lprof = require "lprof"
local readers = require "spec.support.readers"
local shell = require "spec.support.shell"

local function files_in(directory)
  local count = -2
  for _ in lfs.dir(directory) do
    count = count + 1
  end
  return count
end

local CHILDREN = [[local function children() return io.open("/proc/thread-self/children"):read("a") end ]]

describe("a saved snapshot", function()
  it("loads as it was", function()
    local snapshot, path = lheap.snapshot({ title = "a\0\xff" }), shell.path(".lprof")
    assert.is_true(snapshot:save(path))
    local loaded = assert(lheap.load(path))
    for _, format in ipairs({ "native", "text", "json", "heapsnapshot" }) do
      assert.is_true(snapshot:render(format) == loaded:render(format), format)
    end
    assert.same(snapshot:info(), loaded:info())
  end)

  it("is strict JSON", function()
    local snapshot, path = lheap.snapshot(), shell.path(".json")
    assert(snapshot:save(path))
    assert.same(snapshot:types(), readers.strict_json(path).types)
  end)

  it("of the first version still opens whole", function()
    local snapshot = assert(lheap.load("spec/fixtures/v1-heap.lprof"))
    assert.equal(snapshot:info().gc_bytes, snapshot:info().bytes)
    assert.equal(3, heaps.row(snapshot:classes(), "Message").count)
    local path = snapshot:paths(snapshot:objects({ class = "Message" })[1].id)[1]
    assert.matches("^BUS.listeners%[%d%] %-> upvalue payload$", path.text)
  end)

  it("of the second version still opens whole", function()
    local snapshot = assert(lheap.load("spec/fixtures/v2-heap.lprof"))
    assert.equal(snapshot:info().gc_bytes, snapshot:info().bytes)
    assert.equal(3, heaps.row(snapshot:classes(), "{id}").count)
    assert.matches("inside a finalizer", snapshot:info().warnings[1])
  end)

  it("is not taken for a profile, nor a profile for it", function()
    assert.matches("holds a heap snapshot", (select(2, lprof.load("spec/fixtures/v1-heap.lprof"))))
    assert.matches("holds a profile", (select(2, lheap.load("spec/fixtures/v1-cpu.lprof"))))
  end)

  it("is refused or harmless when damaged behind its checksums", function()
    local content, path, refused = envelope.unwrap(shell.read("spec/fixtures/v1-heap.lprof")), shell.path(), 0
    local base = lheap.load("spec/fixtures/v1-heap.lprof")
    math.randomseed(3)
    for _ = 1, 200 do
      local at = math.random(#content)
      shell.write(
        path,
        envelope.wrap(content:sub(1, at - 1) .. string.char(math.random(0, 255)) .. content:sub(at + 1), 2)
      )
      local snapshot, problem = lheap.load(path)
      if snapshot then
        assert(snapshot:render("json") and snapshot:render("heapsnapshot") and snapshot:leaks(base))
        snapshot:close()
      else
        assert.matches("damaged", problem)
        refused = refused + 1
      end
    end
    assert.is_true(refused > 20 and refused < 200)
  end)
end)

describe("lheap.dump with fork", function()
  it("writes the heap of that moment, and runs none of the program in the child", function()
    local path = shell.path(".lprof")
    assert.equal(
      "buffered true true true\nfinalized\n",
      shell.lua(CHILDREN .. [[
      collectgarbage("stop")
      io.write("buffered ")
      setmetatable({ garbage = true }, { __gc = function() print("finalized") end })
      KEPT = { early = true }
      local dump = require("lheap").dump(..., { fork = true, title = "forked" })
      KEPT = nil
      io.write(("%s %s %s\n"):format(dump:wait(), dump:done(), children() == ""))
    ]], path)
    )
    local snapshot = assert(lheap.load(path))
    assert.same({ "forked", snapshot:info().gc_bytes }, { snapshot:info().title, snapshot:info().bytes })
    assert.same({ 1, 0 }, { #snapshot:objects({ class = "{early}" }), #snapshot:objects({ class = "{garbage}" }) })
  end)

  it("reports a child that cannot write, and leaves nothing", function()
    local directory = shell.directory()
    local script = shell.script("print(require('lheap').dump(..., { fork = true }):wait())")
    local line = 'ulimit -f 1 && "$0" "$1" "$2" | cat'
    assert.matches(
      "^nil\t.*File too large\t27",
      shell.output({ "sh", "-c", line, shell.LUA, script, directory .. "/a.lprof" })
    )
    assert.equal(0, files_in(directory))
  end)

  it("reports a child that is killed while it writes, and leaves nothing", function()
    local directory = shell.directory()
    assert.matches(
      "^nil\t.*killed.*\ntrue\n$",
      shell.lua(CHILDREN .. [[
      local directory, big = ..., {}
      for index = 1, 1e6 do big[index] = {} end
      local dump = require("lheap").dump(directory .. "/a.heapsnapshot", { fork = true })
      local child = children():match("%d+")
      os.execute(("until ls -l /proc/%s/fd | grep -qF '%s'; do :; done; kill -9 %s"):format(child, directory, child))
      print(dump:wait())
      print(children() == "")
    ]], directory)
    )
    assert.equal(0, files_in(directory))
  end)

  it("is reaped when its handle is dropped, and finished when the program ends", function()
    local paths = { shell.path(".lprof"), shell.path(".lprof") }
    shell.lua(CHILDREN .. [[
      require("lheap").dump(..., { fork = true })
      repeat collectgarbage() until children() == ""
      require("lheap").dump(select(2, ...), { fork = true })
      os.exit(0)
    ]], table.unpack(paths))
    assert.truthy(lheap.load(paths[1]) and lheap.load(paths[2]))
  end)

  it("refuses a bad path at once", function()
    local path = shell.path("/missing/a.lprof")
    assert.same({ nil, path .. ": No such file or directory", 2 }, { lheap.dump(path, { fork = true }) })
  end)
end)

describe("lprof run --mode heap", function()
  local START = [[
    local kept = { mine = true }
    local first = setmetatable({}, { __gc = function() print("first") end })
    do local _ = { { { { dropped = true } } } } end
    print("running", ...)
  ]]

  for ending, code in pairs({
    ["the end"] = "",
    ["a return"] = "return 1, 2",
    ["an error"] = "local function fail() error('bad') end fail()",
    ["os.exit"] = "os.exit(7)",
    ["os.exit that closes the state, in a coroutine"] = "coroutine.wrap(os.exit)(3, true)",
    ["os.exit after the hook is saved and restored"] = "debug.sethook(debug.gethook()) os.exit(0)",
    ["the end, after an error that load caught"] = "kept = nil load(error) kept = { mine = true }",
    ["Ctrl-C"] = "require('native').interrupt_self() while true do end",
  }) do
    it("sees the top-level locals at " .. ending .. ", and changes nothing", function()
      local script, output = shell.script(START .. code), shell.path(".lprof")
      local plain = shell.run({ shell.LUA, script, "x" })
      assert.same(plain, shell.run({ shell.LPROF, "run", "-q", "--mode", "heap", "-o", output, script, "x" }))
      local snapshot = assert(lheap.load(output))
      assert.equal("main chunk -> local kept", snapshot:paths(snapshot:objects({ class = "{mine}" })[1].id)[1].text)
      assert.same({}, snapshot:objects({ class = "{dropped}" }))
    end)
  end

  it("prints a summary, and lprof report shows the file in each view", function()
    local script, output =
      shell.script("local all = {} for i = 1, 5000 do all[i] = { id = i } end"), shell.path(".lprof")
    assert.matches("5,000  {id}\n", shell.run({ shell.LPROF, "run", "-m", "heap", "-o", output, script }).err)
    assert.matches(
      "<%- 5,000 from array at main chunk %-> local all",
      shell.output({ shell.LPROF, "report", output, "--clusters" })
    )
    assert.matches("local all%[%d+%]\n", shell.output({ shell.LPROF, "report", output, "--paths", "{id}" }))
    assert.matches("array part", shell.output({ shell.LPROF, "report", output, "--types" }))
    local misuse = shell.run({ shell.LPROF, "report", output, "--lines" })
    assert.same({ 2, "lprof: --lines does not apply to a heap snapshot\n" }, { misuse.status, misuse.err })
  end)
end)
