-- lprof top: a live table of the functions that a process spends its time in.

local common = require "lprof.cli.common"
local launch = require "lprof.launch"
local outside = require "lprof.outside"
local recording = require "lprof.cli.recording"
local target = require "lprof.cli.target"

local top = { name = "top" }

local REFRESH, FIRST_REFRESH, BETWEEN_KEYS = 1, 0.25, 0.05
local ROWS_WITHOUT_A_TERMINAL = 20

-- A screen of its own, with no cursor and no wrapping of long lines.
local ENTER_SCREEN, LEAVE_SCREEN = "\27[?1049h\27[?25l\27[?7l", "\27[?7h\27[?25h\27[?1049l"

---The keys 1 to 4 sort by these.
local COLUMNS = {
  { field = "recent_self", heading = "Self" },
  { field = "recent_total", heading = "Total" },
  { field = "self", heading = "Self time" },
  { field = "total", heading = "Total time" },
}

---@class lprof.top.Row
---@field name string
---@field place string
---@field [string] number seconds, under each column's field

---@class lprof.top.View
---@field watched lprof.cli.Target
---@field clock "cpu"|"wall"
---@field column integer
---@field rows table<string, table<string, lprof.top.Row>> by clock, and then by function
---@field recent table<string, number> by clock: the seconds that the last stretch had
---@field stretch number how long that was
---@field samples integer

---@param parser table
function top.declare(parser)
  local command = parser
    :command("top")
    :summary("Watch the hottest functions of a running process.")
    :description(
      "Show a live table of functions, read from outside. The keys 1 to 4 sort it, w counts waiting too, "
        .. "r starts again and q quits. Without a terminal, it prints a table every second."
    )
    :epilog("Example:\n  lprof top 1234")
  target.declare(command, false)
  command:option("-m --mode", recording.TIME_MODES_HELP .. "."):argname("MODE"):choices({ "cpu", "wall" })
  command:option("-d --duration", "Stop after so long."):argname("TIME"):convert(common.duration("--duration"))
  recording.declare_settings(command, { interval = true })
  common.declare_limit(command)
end

---@param rows table<string, lprof.top.Row>
---@param profile lprof.Profile
local function add_profile(rows, profile)
  for _, found in ipairs(profile:functions()) do
    local place = found.source .. (found.line > 0 and ":" .. found.line or "")
    local key = found.name .. "\0" .. place
    local row = rows[key]
      or { name = found.name, place = place, recent_self = 0, recent_total = 0, self = 0, total = 0 }
    row.recent_self, row.self = row.recent_self + found.self, row.self + found.self
    row.recent_total, row.total = row.recent_total + found.total, row.total + found.total
    rows[key] = row
  end
end

---@param view lprof.top.View
local function collect(view)
  local subject = view.watched.subject
  subject:settle()
  for clock, rows in pairs(view.rows) do
    view.recent[clock] = 0
    for _, row in pairs(rows) do
      row.recent_self, row.recent_total = 0, 0
    end
    for _, state in ipairs(target.check(view.watched.called, subject:profiles(clock))) do
      local info = state.result:info()
      add_profile(rows, state.result)
      view.recent[clock], view.stretch = view.recent[clock] + info.totals.time, math.max(info.duration, 1e-9)
      view.samples = view.samples + (clock == "wall" and info.samples or 0)
      state.result:close()
    end
  end
  subject:restart()
end

---@param view lprof.top.View
---@return string
local function heading(view)
  local bytes, count = 0, 0
  for _, state in ipairs(view.watched.subject:states()) do
    bytes, count = bytes + state.bytes, count + (state.bytes > 0 and 1 or 0)
  end
  local heap = not view.watched.subject:exists() and "has ended" or "heap " .. launch.spell(bytes, "bytes")
  return ("%s: %.0f%% cpu, %s%s, %d samples\n"):format(
    target.plain(view.watched.title),
    100 * view.recent.cpu / view.stretch,
    heap,
    count > 1 and (" in %d states"):format(count) or "",
    view.samples
  ) .. ("Shares are of the last %s, in %s.\n"):format(
    math.abs(view.stretch - 1) < 0.2 and "second" or launch.spell(view.stretch, "time"),
    view.clock == "cpu" and "cpu time" or "wall time, with waiting"
  )
end

---@param view lprof.top.View
---@param limit integer
---@return string[]
local function cells_of(view, limit)
  local rows, cells, field = {}, {}, COLUMNS[view.column].field
  for _, row in pairs(view.rows[view.clock]) do
    rows[#rows + 1] = row
  end
  table.sort(rows, function(a, b)
    if a[field] == b[field] and a.self == b.self then
      return a.name .. a.place < b.name .. b.place
    end
    return a[field] > b[field] or a[field] == b[field] and a.self > b.self
  end)
  for index, column in ipairs(COLUMNS) do
    cells[index] = (index == view.column and "*" or "") .. column.heading
  end
  table.move({ "Function", "Defined at" }, 1, 2, #cells + 1, cells)
  for index = 1, math.min(#rows, limit) do
    local row = rows[index]
    local texts = {
      ("%.1f%%"):format(100 * row.recent_self / view.stretch),
      ("%.1f%%"):format(100 * row.recent_total / view.stretch),
      launch.spell(row.self, "time"),
      launch.spell(row.total, "time"),
      row.name,
      row.place,
    }
    table.move(texts, 1, #texts, #cells + 1, cells)
  end
  return cells
end

---@param cells string[]
---@param column integer
---@return string[]
local function keep_sorted_column(cells, column)
  local kept, row_size = {}, #COLUMNS + 2
  for index, cell in ipairs(cells) do
    local place = (index - 1) % row_size + 1
    kept[#kept + 1] = (place == column or place > #COLUMNS) and cell or nil
  end
  return kept
end

local NARROW = 72
local KEYS_HELP = "1-4 sort   w cpu/wall   r reset   q quit"
local LINES_AROUND_THE_ROWS = 6

---@param view lprof.top.View
---@param limit? integer
---@param is_last boolean The table is to stay in the terminal.
---@return boolean is_read
local function draw(view, limit, is_last)
  local width, color = launch.terminal(1)
  local room = width and math.max(outside.rows() - LINES_AROUND_THE_ROWS, 1)
  limit = math.min(limit or room or ROWS_WITHOUT_A_TERMINAL, room or math.maxinteger)
  local cells, alignment = cells_of(view, limit), "rrrrlp"
  if width and width < NARROW then
    cells, alignment = keep_sorted_column(cells, view.column), "rlp"
  end
  local text = heading(view) .. outside.lay_out(alignment, cells, width, color)
  if width and not is_last then
    return common.print("\27[H" .. (text .. "\n"):gsub("\n", "\27[K\n") .. KEYS_HELP .. "\27[J")
  end
  return common.print(width and text or text .. "\n")
end

---@param view lprof.top.View
---@param key string
local function press(view, key)
  view.column = COLUMNS[tonumber(key)] and tonumber(key) or view.column
  view.clock = key == "w" and (view.clock == "cpu" and "wall" or "cpu") or view.clock
  if key == "r" then
    view.rows, view.samples = { cpu = {}, wall = {} }, 0
  end
end

---@param view lprof.top.View
---@param options table
local function watch(view, options)
  local subject, began = view.watched.subject, outside.now()
  local due, last = began + FIRST_REFRESH, began + (options.duration or math.huge)
  while not outside.sample({ subject }, BETWEEN_KEYS) and subject:exists() and outside.now() < last do
    local key, is_due = outside.next_key(), outside.now() >= due
    if key == "q" then
      return
    elseif key then
      press(view, key)
    end
    if is_due then
      collect(view)
      due = outside.now() + REFRESH
    end
    if (key or is_due) and not draw(view, options.limit, false) then
      return
    end
  end
end

---@param options table
function top.execute(options)
  local watched = target.open(options, 1)
  common.must(watched.subject.record, watched.subject, { clock = "wall", interval = options.interval })
  ---@type lprof.top.View
  local view = {
    watched = watched,
    clock = options.mode or "cpu",
    column = 1,
    rows = { cpu = {}, wall = {} },
    recent = { cpu = 0, wall = 0 },
    stretch = 1,
    samples = 0,
  }
  local has_screen = outside.rows() > 0
  outside.catch_interrupts()
  if has_screen then
    outside.take_keys()
  end
  common.print(has_screen and ENTER_SCREEN or "")
  local finished, problem = pcall(watch, view, options)
  common.print(has_screen and LEAVE_SCREEN or "")
  assert(finished, problem)
  if has_screen or view.samples == 0 or not watched.subject:exists() then
    collect(view)
    draw(view, options.limit, true)
  end
end

return top
