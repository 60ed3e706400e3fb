-- Most of the promises are in the scenes of spec/hosts/api, a host in C.

local lalloc = require "lalloc"
local lheap = require "lheap"
local lprof = require "lprof"
local shell = require "spec.support.shell"

describe("the C API #host", function()
  local directory, host = shell.directory(), shell.path()

  local function play(scene)
    return shell.output({ "env", "-C", directory, host, scene })
  end

  local function promise(text, scene)
    it(text, function()
      play(scene)
    end)
  end

  lazy_setup(function()
    local line = 'cc $1 -Wall -Werror -I$LUA_HEADERS spec/hosts/api/*.c -o "$0" $(pkg-config --cflags --libs lprof) '
      .. "$LUA_LIBS -pthread -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc"
    local sanitizers = os.getenv("SANITIZE") and "-fsanitize=address,undefined" or ""
    local env = "LD_PRELOAD= PKG_CONFIG_PATH=" .. shell.quote(shell.BUILD .. "/lib/pkgconfig")
    shell.output({ "sh", "-c", line, host, sanitizers, env = env })
  end)

  it("has a header that is strict C99 and C++98", function()
    for _, compiler in ipairs({ "cc -x c -std=c99", "c++ -x c++ -std=c++98" }) do
      shell.output({ "sh", "-c", compiler .. " -pedantic -Wall -Wextra -Wshadow -Werror -fsyntax-only embed/lprof.h" })
    end
  end)

  promise("peeks, rotates and merges, and hands out each block once, even after lua_close", "peek_rotate_and_merge")
  promise("filters by frame and owner, and gives rows that outlive their profile", "filter")
  promise("filters by what is on the stack, and gives callers and files", "read_stacks")
  promise("compares several runs, which may be freed first", "compare")
  promise("says why it refuses each misuse", "refuse")
  promise("takes the structs of older and newer programs", "other_sizes")

  it("gives the rows, totals and warnings that Lua does", function()
    local function descend(depth)
      return depth > 0 and { descend(depth - 1), ("x"):rep(50 + depth) }
    end
    local profile = lalloc.run({ title = "deep", depth = 2 }, descend, 200)
    local info = profile:info()
    local totals = info.totals
    local expected = {
      table.concat({ "alloc|deep", totals.bytes, totals.count, totals.live_bytes, totals.peak_bytes }, "|"),
      "warning|" .. info.warnings[1],
    }
    for _, query in ipairs({ "functions", "lines", "types", "owners" }) do
      for _, row in ipairs(profile[query](profile, { metric = "count", limit = 2 })) do
        local fields = { query, row.name, row.source or "", row.line or 0, row.kind or "", row.self, row.total or 0 }
        expected[#expected + 1] = table.concat(fields, "|")
      end
    end
    assert(profile:save(directory .. "/given.lprof"))
    assert.equal(table.concat(expected, "\n") .. "\n", play("describe"))
  end)

  it("writes the reports that Lua does, with a view, a metric, a limit or a base", function()
    local written = play("report")
    local function saved(name)
      return shell.read(directory .. "/" .. name)
    end
    local profile, base = lprof.load(directory .. "/profile.lprof"), lprof.load(directory .. "/base.lprof")
    local options = { view = "lines", metric = "count", limit = 1 }
    assert.equal(profile:render("text", options), written)
    assert.equal(profile:diff(base):render("text", options), saved("diff.txt"))
    local after, before = lheap.load(directory .. "/after.lprof"), lheap.load(directory .. "/before.lprof")
    assert.equal(after:render("text", { view = "types", limit = 2 }), saved("types.txt"))
    assert.equal(after:render("text", { base = before }), saved("leaks.txt"))
    assert.matches("5,00%d[^\n]* held by [^\n]*kept", saved("leaks.txt"))
    assert.equal(
      lheap.load(directory .. "/last.lprof"):render("text", { base = { before, after } }),
      saved("series.txt")
    )
    assert.matches("6,00%d[^\n]* held by [^\n]*kept", saved("series.txt"))

    assert(after:save(directory .. "/given.lprof"))
    assert.matches(("^heap||%d|%d|0|0\n"):format(after:info().bytes, after:info().objects), play("describe"))
  end)

  promise("gives the last frame's figures and functions without allocating", "last_frame")
  promise("calls back for a slow frame, whether C or Lua ended it", "slow_frames")
  promise("does not call back again because the callback was slow", "slow_callback")
  promise("lets the callback rotate, end a frame, stop recordings or close the state", "reenter")

  promise("times zones as the host's own clock does, in all and in each frame", "zones_by_the_clock")
  promise("keeps the host's zones right when an error jumps over an end", "error_in_a_zone")
  promise("takes mismatched ends, NULLs and bad keys without harm", "mismatches")
  promise("labels and times coroutines that the host resumes itself", "scheduler")
  promise("charges a suspended coroutine's label for its wait", "suspended")
  promise("keeps labels and zones with a state that moves between OS threads", "moving_state")
  promise("does not take a new state for an earlier one at its address", "states_at_one_address")
end)
