-- The command and the LPROF variable, as release 0.1 documents them.
-- usage: commands.lua LPROF LUA

local checks = require "checks"
local lheap = require "lheap"
local lprof = require "lprof"

local contains, find, has, read = checks.contains, checks.find, checks.has, checks.read
local same, scene, TABLE = checks.same, checks.scene, checks.TABLE_BYTES

local function quote(word)
  return "'" .. word:gsub("'", "'\\''") .. "'"
end

local LPROF, LUA = quote(arg[1]), quote(arg[2])

-- Returns the standard output and error of a line for the shell, which must end with that status.
local function shell(line, status)
  local _, _, code = os.execute(line .. " >out 2>err")
  if code ~= (status or 0) then
    error(("%s ended with %d:\n%s"):format(line, code, read("err")), 3)
  end
  return (read("out")), (read("err"))
end

local function command(words, status)
  return shell(LPROF .. " " .. words, status)
end

local function summary(words, status)
  return (select(2, command(words, status)))
end

local function exists(path)
  local file = io.open(path)
  return file ~= nil and file:close()
end

local function churned(path)
  local row = find(assert(lprof.load(path)):functions({ metric = "count" }), "work.churn")
  return row and row.self or 0
end

checks.write("work.lua", checks.WORK)
checks.write("burn.lua", "require('work').burn(0.05)")
checks.write("parse.lua", "require('work').parse(0.06)")
checks.write("deep.lua", "require('work').descend(50)")
checks.write(
  "game.lua",
  [[local lprof, work = require "lprof", require "work"
    lprof.owner("weather", { source = "mods/" })
    local rain = load("local churn = ... churn(500)", "@mods/rain.lua")
    lprof.frame()
    rain(work.churn)
    lprof.frame()
    work.churn(tonumber(arg[1]))
    lprof.frame()]]
)
checks.write(
  "world.lua",
  [[local Enemy = { __name = "Enemy" }
    local text = ("s"):rep(20000)
    ENEMIES = {}
    for index = 1, tonumber(arg[1]) do ENEMIES[index] = setmetatable({}, Enemy) end
    require("lprof").owner("level", { env = ENEMIES })]]
)

scene("help", function()
  for _, name in ipairs({ "run", "report", "diff", "leaks" }) do
    contains("--limit", (command(name .. " --help")))
  end
  same("lprof " .. lprof._VERSION .. "\n", (command("--version")))
end)

scene("run, for time", function()
  contains("work.burn", summary("run -o cpu.lprof --output cpu.cpuprofile burn.lua"))
  has({ kind = "cpu", title = "burn.lua", interval = 0.001 }, lprof.load("cpu.lprof"):info())
  checks.is_format("cpuprofile", read("cpu.cpuprofile"))
  same("", summary("run -q -m wall -i 500us --timeline --native --title Burn -o wall.lprof parse.lua"))
  local wall = lprof.load("wall.lprof")
  has({ kind = "wall", title = "Burn", interval = 0.0005 }, wall:info())
  assert(#wall:timeline() > 0 and find(wall:functions(), "native", "kind"))
  for word, seconds in pairs({ ["10ms"] = 0.01, ["0.02"] = 0.02 }) do
    same("", summary("run --quiet --mode cpu --slow-frames 2s -o short.lprof --interval " .. word .. " deep.lua"))
    has({ interval = seconds, slow_frames = 2 }, lprof.load("short.lprof"):info())
  end
end)

scene("run, for memory", function()
  contains("work.lua:6", summary("run -m alloc --lines --metric count -n 1 -o small.lprof game.lua 10000"))
  command("run -m alloc -o large.lprof game.lua 12000")
  same({ 10500, 12500 }, { churned("small.lprof"), churned("large.lprof") })
  command("run -m alloc --sample-bytes 512k -o sampled.lprof deep.lua")
  has({ sample_bytes = 512 * 1024 }, lprof.load("sampled.lprof"):info())
  contains("(truncated)", summary("run -m alloc --depth 2 --inverted -n 500 deep.lua"))
  contains("ENEMIES[", summary("run -m heap --paths Enemy -o before.lprof world.lua 100"))
  command("run -m heap --strings 5 -o after.lprof world.lua 1000")
  local after = lheap.load("after.lprof")
  same({ 1000, "sssss" }, { find(after:classes(), "Enemy").count, after:objects({ class = "string" })[1].name })
end)

scene("run, as lua would", function()
  checks.write("echo.lua", "print(arg[0], ...) os.exit(7)")
  same("echo.lua\t-q\t--mode\n", (command("run -o exit.lprof echo.lua -q --mode", 7)))
  same("-\tword\n", (command("run - word <echo.lua", 7)))
  checks.write("fail.lua", "error('planted')")
  contains("planted", summary("run -o error.lprof fail.lua", 1))
  command("run -o exit.lprof missing.lua", 1)
  same({ "echo.lua", "fail.lua" }, { lprof.load("exit.lprof"):info().title, lprof.load("error.lprof"):info().title })
  same({ "", "" }, { command("run --mode sundial echo.lua", 2), (command("run -o no/x.lprof echo.lua", 2)) })
end)

scene("report, in each view", function()
  local shown = {
    ["small.lprof"] = "work.churn",
    ["small.lprof --lines"] = "work.lua:6",
    ["small.lprof --tree"] = "work.churn",
    ["small.lprof --inverted"] = "work.churn",
    ["small.lprof --frames"] = "3 frames",
    ["small.lprof --metric count"] = "10,500",
    ["small.lprof --types"] = "table",
    ["small.lprof --owners"] = "weather",
    ["after.lprof"] = "Enemy",
    ["after.lprof --types"] = "proto",
    ["after.lprof --owners"] = "level",
    ["after.lprof --classes"] = "1,000",
    ["after.lprof --clusters"] = "ENEMIES",
    ["after.lprof --paths Enemy"] = "ENEMIES[",
  }
  for words, part in pairs(shown) do
    local text = command("report " .. words)
    contains(part, text)
    assert(not text:find("\27"))
  end
  for limit, words in ipairs({ "-n 1", "--limit 2" }) do
    same(limit, select(2, command("report after.lprof --paths Enemy " .. words):gsub("ENEMIES%[", "")))
  end
end)

scene("report, to filter, add and convert", function()
  command("report small.lprof large.lprof -o sum.lprof --output sum.pb.gz")
  command("report small.lprof --owner weather -o owner.lprof")
  command("report small.lprof --frame 3 -o frame.lprof")
  same({ 23000, 500, 10000 }, { churned("sum.lprof"), churned("owner.lprof"), churned("frame.lprof") })
  checks.is_format("pprof", read("sum.pb.gz"))
  contains("work.lua:5) 10000\n", (command("report small.lprof -f folded --metric count")))
  command("report after.lprof --owner level --format native -o level.txt")
  same(1000, find(lheap.load("level.txt"):classes(), "Enemy").count)
  contains("missing.lprof", summary("report missing.lprof", 2))
end)

scene("diff", function()
  contains("work.churn", (command("diff small.lprof large.lprof")))
  contains("work.lua:6", (command("diff small.lprof large.lprof --lines -n 1 --fail-over 25%")))
  command("diff small.lprof large.lprof --fail-over 5% --metric count -o grown.lprof", 1)
  same(2000, churned("grown.lprof"))
  contains(('"self":%d'):format(-2000 * TABLE), (command("diff large.lprof small.lprof --fail-over 0 -f json")))
  contains("ENEMIES[*]", (command("diff before.lprof after.lprof --fail-over 5%", 1)))
  command("diff after.lprof before.lprof --fail-over 5%")
  command("diff small.lprof after.lprof", 2)
end)

scene("diff, as a gate on time", function()
  assert(lprof.load("cpu.lprof"):merge(lprof.load("cpu.lprof")):save("twice.lprof"))
  command("diff cpu.lprof twice.lprof --fail-over 90%", 1)
  command("diff cpu.lprof twice.lprof --fail-over 110%")
end)

scene("leaks", function()
  contains("ENEMIES[*]", (command("leaks before.lprof after.lprof -n 1")))
  local json = command("leaks before.lprof after.lprof -f json")
  contains('"path":"ENEMIES[*]"', json)
  contains('"count":900', json)
  command("leaks before.lprof after.lprof -o leaks.html -o leaks.json")
  checks.is_format("html", read("leaks.html"))
  same(json, (read("leaks.json")))
  command("leaks small.lprof after.lprof", 2)
end)

-- Returns the process's id, and its standard error.
local function watch(settings, script)
  local line = [[sh -c 'echo $$; PID=$$ exec "$@"' sh env LPROF=%s %s -l lprof.auto %s]]
  local out, err = shell(line:format(quote(settings), LUA, script))
  return out:match("%d+"), err
end

scene("LPROF, for the options of recordings", function()
  has({ kind = "cpu", title = "deep.lua" }, lprof.load(("cpu-%s.lprof"):format(watch("mode=cpu", "deep.lua"))):info())
  same(10, churned(("alloc-%s.lprof"):format(watch("alloc", "deep.lua"))))
  watch("wall,output=auto.lprof,title=Auto,interval=2ms,native,timeline=true", "parse.lua")
  local profile = lprof.load("auto.lprof")
  has({ kind = "wall", title = "Auto", interval = 0.002 }, profile:info())
  assert(#profile:timeline() > 0 and find(profile:functions(), "native", "kind"))
  watch("mode=alloc,output=auto.lprof,sample_bytes=4k,slow_frames=50ms", "deep.lua")
  has({ sample_bytes = 4096, slow_frames = 0.05 }, lprof.load("auto.lprof"):info())
  watch("mode=alloc,output=auto.lprof,depth=2", "deep.lua")
  assert(find(lprof.load("auto.lprof"):functions(), "(truncated)"))
  watch("mode=heap,output=auto.lprof,strings=3", "-e 'TEXT = (\"s\"):rep(20000)'")
  same("sss", lheap.load("auto.lprof"):objects({ class = "string" })[1].name)
end)

scene("LPROF, when it is empty or wrong", function()
  local id, err = watch("", "deep.lua")
  same({ "", false }, { err, exists(("cpu-%s.lprof"):format(id)) })
  id, err = watch("mode=cpu,sundial=1", "deep.lua")
  contains("sundial", err)
  same(false, exists(("cpu-%s.lprof"):format(id)))
end)

scene("LPROF, for the names of files", function()
  local id = watch("output=name-%p-%n-%h-%t.lprof", "deep.lua")
  local host = shell("uname -n"):gsub("\n", ""):gsub("%p", "%%%0")
  assert(shell("ls name-*"):find(("^name%%-%s%%-1%%-%s%%-%%d+T[%%d.]+Z%%.lprof\n$"):format(id, host)), read("out"))
end)

-- Runs until the file with that name and the process's id is there.
checks.write(
  "wait.lua",
  [[local work, id, deadline = require "work", os.getenv("PID"), os.time() + 20
    work.churn(10)
    if arg[2] then os.execute(("kill -%s %s"):format(arg[2], id)) end
    while not io.open(arg[1]:format(id)) do
      work.burn(0.002)
      assert(os.time() < deadline)
    end
    work.churn(5)]]
)

scene("LPROF, on a signal", function()
  for _, signal in ipairs({ "USR1", "USR2", "HUP" }) do
    local id = watch("alloc,signal=" .. signal, "wait.lua alloc-%s-1.lprof " .. signal)
    same({ 10, 5 }, { churned(("alloc-%s-1.lprof"):format(id)), churned(("alloc-%s-2.lprof"):format(id)) })
  end
  watch("alloc,signal=USR1,output=whole.lprof", "wait.lua whole.lprof USR1")
  same(15, churned("whole.lprof"))
end)

scene("LPROF, every so often", function()
  watch("mode=cpu,every=20ms,output=every-%n.lprof", "wait.lua every-2.lprof")
  same({ "cpu", "cpu" }, { lprof.load("every-1.lprof"):info().kind, lprof.load("every-3.lprof"):info().kind })
  watch("alloc,signal=USR1,keep=1,output=kept-%n.lprof", "wait.lua kept-1.lprof USR1")
  same("kept-2.lprof\n", (shell("ls kept-*")))
end)

checks.finish()
