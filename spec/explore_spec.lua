-- Walking through a snapshot from the terminal and the API.

local dkjson = require "dkjson"
local lheap = require "lheap"
local shell = require "spec.support.shell"

-- Long strings are joined to something, since Lua 5.5 would keep a plain result of rep outside its heap.
describe("a saved snapshot", function()
  local path, before = shell.path(".lprof"), shell.path(".lprof")
  shell.lua(
    [[
    local lheap, Player = require "lheap", { __name = "Player" }
    lheap.dump((select(2, ...)))
    GAME = { world = { team = {} }, seen = setmetatable({}, { __mode = "v" }) }
    for index = 1, 2000 do GAME.world.team[index] = setmetatable({ score = index }, Player) end
    GAME.world.team[7].banner = "needle \27[31m" .. ("x"):rep(500000)
    GAME.seen[1] = GAME.world.team[7]
    for _ = 1, 5000 do QUEUE = { next = QUEUE } end

    local framework = "local inner = ... local stack = { { run = inner } } return { hooks = { function() return stack end } }"
    local test = "local haystack = { ('y'):rep(300000) .. '.' } return function() return haystack end"
    RUNNER = load(framework, "=framework")(load(test, "=my_spec")())
    lheap.dump((...))]],
    path,
    before
  )
  local snapshot = assert(lheap.load(path))

  local function report(...)
    return shell.output({ shell.LPROF, "report", path, ... })
  end

  local function id_beside(text, pattern)
    return (assert(tonumber(text:match("\n +(%d+) [^\n]*" .. pattern)), text))
  end

  it("shows what keeps what alive, with like objects and lists in one row each", function()
    local text = report("--tree")
    assert.matches("2,000 +%[%*%]: Player\n", text)
    assert.matches("4,999 +%S*QUEUE: {next}, linked\n", text)
    assert.matches(" 500 kB [^\n]* %.banner: string\n", text)
    assert.equal("Player", snapshot:object(id_beside(text, "%[%*%]: Player")).class)
    assert.equal(5, select(2, report("--tree", "-n", "5"):gsub("%%", "")))
  end)

  it("gives that tree as rows that add up", function()
    local rows = snapshot:tree()
    local below = {}
    for index = #rows, 1, -1 do
      local row = rows[index]
      assert.is_true(row.parent < index)
      assert.equal(row.retained, row.bytes + (below[index] or 0))
      below[row.parent] = (below[row.parent] or 0) + row.retained
    end
    assert.equal(snapshot:info().bytes, rows[1].retained)
    assert.same(snapshot:tree({ limit = 3 }), dkjson.decode(report("--tree", "-f", "json", "-n", "3")).tree)
  end)

  it("finds strings, keys, classes and functions", function()
    local function first(text)
      local row = snapshot:find(text)[1]
      return { row.match, row.class }
    end
    assert.same({ "string", "string" }, first("needle"))
    assert.same({ "key", "{next}" }, first("QUEU"))
    assert.same({ "key", "array" }, first("haystack"))
    assert.same({ "class", "Player" }, first("Playe"))
    assert.same({ "function", "function" }, first("my_sp"))
    assert.same({}, snapshot:find("Needle"))
    assert.equal(3, #snapshot:find("Player", { limit = 3 }))
    local row = snapshot:find("needle")[1]
    row.match = nil
    assert.same(snapshot:objects({ class = "string", limit = 1 })[1], row)
  end)

  it("says in a search where each match is, and what it could not see", function()
    local text = report("--find", "needle")
    assert.matches('"needle \\x1b[^\n]*%.%.%. +GAME.world.team%[7%].banner\n', text)
    assert.not_matches("\27", text)
    assert.matches(
      "No string, key, class or function has 'absent'.*only the start was searched",
      report("--find", "absent")
    )
    assert.matches("and 1,9%d%d more", report("--find", "Player"))
  end)

  it("opens an object, whose first retainers lead to the roots", function()
    local id, steps = snapshot:find("needle")[1].id, {}
    while #steps < 20 do
      local text = report("--object", id)
      local next_id, field = text:match("Id +Retainer +As +Held by\n +(%d+)  .-  (%S+)  ")
      if not next_id then
        break
      end
      id, steps[#steps + 1] = next_id, field
    end
    assert.same({ ".banner", "[7]", ".team", ".world", ".GAME", "_G" }, steps)
  end)

  it("leads from the end of a long list to its head", function()
    local last = snapshot:objects({ class = "{next}" })[4999]
    local head = report("--object", last.id):match("List's head +(%d+), 4,998 steps up")
    assert.equal("QUEUE", snapshot:paths(tonumber(head))[1].text)
  end)

  it("lists an object's largest fields first, and marks weak references", function()
    local player = snapshot:objects({ class = "Player", limit = 1 })[1]
    local text = report("--object", player.id)
    assert.matches("Object " .. player.id .. ": Player\n.*Held by +GAME.world.team%[7%]\n", text)
    assert.matches("Value\n +%d+ +500 kB [^\n]* %.banner ", text)
    assert.matches('key +"score"', text)
    assert.matches("%[1%] %(weak%) +GAME.seen\n", text)
    assert.same(snapshot:object(player.id), dkjson.decode(report("--object", player.id, "-f", "json")).object)
    local result = shell.run({ shell.LPROF, "report", path, "--object", "4" })
    assert.same({ 2, "lprof: the snapshot has no object with id 4\n" }, { result.status, result.err })
  end)

  it("has an id that leads on in each row of classes, clusters, paths and leaks", function()
    local largest = snapshot:objects({ class = "Player", limit = 1 })[1].id
    assert.equal(largest, id_beside(report("--classes"), "Player\n"))
    assert.equal(largest, id_beside(report("--paths", "Player"), "GAME.world.team"))
    assert.equal("Player", snapshot:object(id_beside(report("--clusters"), "Player\n")).class)
    for _, row in ipairs(snapshot:clusters({ limit = 3 })) do
      assert.matches(snapshot:object(row.id, { limit = 0 }).class, row.name, 1, true)
    end
    local leaks = snapshot:leaks(assert(lheap.load(before)), { limit = 3 })
    local text = shell.output({ shell.LPROF, "leaks", before, path })
    for _, row in ipairs(leaks) do
      assert.equal(row.class, snapshot:object(row.id, { limit = 0 }).class)
      assert.matches(" object " .. row.id .. "\n", text)
    end
  end)

  it("leaves a framework's steps out of the paths in its tables", function()
    local id = snapshot:find("haystack")[1].id
    for _, words in ipairs({ { "--paths", "array" }, { "--clusters" }, { "--find", "haystack" } }) do
      assert.matches("%.%.%. %-> <my_spec:1> %-> upvalue haystack\n", report(table.unpack(words)))
    end
    assert.matches(
      "Held by +RUNNER.hooks%[1%] %-> upvalue stack%[1%].run %-> upvalue haystack\n",
      report("--object", id)
    )
  end)

  it("can be searched and shown as a tree by `lprof run`", function()
    local script = shell.script("SECRET_TABLE = { ('z'):rep(200000) .. '.' }")
    assert.matches(
      "key +array +SECRET_TABLE\n",
      shell.run({ shell.LPROF, "run", "-m", "heap", "--find", "SECRET", script }).err
    )
    assert.matches("200 kB [^\n]*SECRET_TABLE", shell.run({ shell.LPROF, "run", "-m", "heap", "--tree", script }).err)
  end)
end)
