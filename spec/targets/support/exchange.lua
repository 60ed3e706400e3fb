-- Writes files of each kind, or the reports of such files. It runs on the target and on the native build alike.
-- usage: exchange.lua record DIRECTORY
--        exchange.lua report FROM TO NAME...

local lalloc, lheap, lprof = require "lalloc", require "lheap", require "lprof"

local function play(kept)
  for frame = 1, 10 do
    lprof.label("level", "уровень " .. frame % 2)
    lprof.zone("update", function()
      local deadline = os.clock() + 0.005
      repeat
        kept[frame] = { ("x"):rep(frame * 100), coroutine.wrap(coroutine.yield) }
      until os.clock() >= deadline
    end)
    lprof.frame()
  end
  return kept
end

local function record(directory)
  assert(lprof.run({ timeline = true }, play, {}):save(directory .. "/cpu.lprof"))
  assert(lprof.run({ clock = "wall" }, play, {}):save(directory .. "/wall.lprof"))
  local profile, kept = lalloc.run(play, {})
  assert(profile:save(directory .. "/alloc.lprof"))
  assert(lheap.dump(directory .. "/heap.lprof"))
  return kept
end

local OF_PROFILES = { "txt", "json", "pb.gz", "lprof", "html" }
local OF_SNAPSHOTS = { "txt", "json", "heapsnapshot", "lprof", "html" }

local function report(from, to, ...)
  for _, name in ipairs({ ... }) do
    local profile = lprof.load(from .. "/" .. name)
    local result = profile or assert(lheap.load(from .. "/" .. name))
    for _, extension in ipairs(profile and OF_PROFILES or OF_SNAPSHOTS) do
      assert(result:save(("%s/%s.%s"):format(to, name, extension)))
    end
    if profile and not profile:info().diff then
      assert(profile:save(("%s/%s.folded"):format(to, name)))
    end
  end
end

local action = arg[1] == "record" and record or report
action(table.unpack(arg, 2))
