-- A host made of a random mix of habits, before, during and after its recordings.
-- usage: unruly.lua SEED DIRECTORY; prints what it did, and fails unless each recording is honest

local books, habits, native = require "spec.support.books", require "habits", require "native"
local lalloc, lprof = require "lalloc", require "lprof"

local seed, directory = math.tointeger(tonumber(arg[1])), arg[2]
math.randomseed(seed)

local function pick(list)
  return list[math.random(#list)]
end

local WORK = "local stop = os.clock() + 0.01 repeat for _ = 1, 2000 do local _ = {} end until os.clock() > stop"
local work = load(WORK, "=work")
local RECORD = "kept = require('lprof').start({ clock = %q }) " .. WORK

local function descend(levels)
  local _ = levels == 0 and work() or levels > 0 and descend(levels - 1)
end

local function count_as_elsewhere(action, ...)
  local started = native.wall_time()
  action(...)
  books.time_in_other_states = books.time_in_other_states + native.wall_time() - started
end

local HABITS = {
  function()
    habits.set_signals(pick({ "default", "ignore", "catch" }))
  end,
  function()
    habits.block_signals(math.random(3) == 1)
  end,
  habits.read_signalfd,
  habits.wait_unmasked,
  function()
    habits.set_signal_stack(pick({ 2048, 4096, 8192 }))
  end,
  habits.close_descriptors,
  function()
    habits.on_fiber(work, pick({ "malloc", "mmap" }), 1 << math.random(16, 20), math.random(2) == 1)
  end,
  function()
    descend(math.random(500))
  end,
  function()
    native.resume_first({ coroutine.create(work) })
  end,
  function()
    native.wait_stubbornly(math.random(10))
  end,
  function()
    native.spin_in_kernel(0.01)
  end,
  function()
    habits.in_new_state(RECORD:format(pick({ "cpu", "wall" })))
  end,
  function()
    habits.on_threads(math.random(4), RECORD:format(pick({ "cpu", "wall" })))
  end,
  function()
    count_as_elsewhere(habits.in_arena, RECORD:format(pick({ "cpu", "wall" })))
  end,
  function()
    local child = native.fork()
    if child == 0 then
      local _ = lprof.start({ native = true })
      work()
      local _ = math.random(2) == 1 and habits.exec("true") or os.exit(0, true)
    end
    assert(native.wait_for(child) == 0, "a child has failed")
  end,
  function()
    local copy = ("%s/copy%d.so"):format(directory, math.random(2))
    local _ = io.open(copy) or os.execute(("cp '%s' '%s'"):format(package.searchpath("lprof", package.cpath), copy))
    local recording = assert(package.loadlib(copy, "luaopen_lprof"))().start()
    work()
    local _ = recording and math.random(2) == 1 and assert(recording:stop())
  end,
  function()
    local _ = lalloc.start({ sample_bytes = pick({ 0, 64 }) })
  end,
}

local function misbehave(times)
  for _ = 1, times do
    local index = math.random(#HABITS)
    io.write(index, " ")
    HABITS[index]()
    work()
  end
end

-- The audit in `books` checks the total. Time that was not placed must come with a warning.
local function check(profile)
  local info, unknown = profile:info(), 0
  for _, row in ipairs(profile:functions()) do
    unknown = unknown + (row.name == "(unknown)" and row.total or 0)
  end
  assert(unknown < 0.15 * info.totals.time + 0.06 or info.warnings[1], profile:render("text"))
end

io.stdout:setvbuf("no")
misbehave(math.random(0, 2))
for _ = 1, 2 do
  local recording, problem = lprof.start({
    clock = pick({ "cpu", "wall" }),
    timer = pick({ "auto", "monotonic" }),
    interval = pick({ 0.0001, 0.001, 0.004 }),
    native = math.random(3) == 1,
  })
  assert(recording or problem:find("is blocked"), problem)
  misbehave(4)
  local _ = recording and check(assert(recording[pick({ "peek", "rotate" })](recording)))
  misbehave(3)
  local _ = recording and check(assert(recording:stop()))
end
local _ = lprof.start()
misbehave(1)
print("lived")
if math.random(2) == 1 then
  habits.exec("sh", "-c", "i=0; while [ $i -lt 3000 ]; do i=$((i + 1)); done")
end
