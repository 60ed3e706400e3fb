-- All that a native file holds, as lines of text. The fields are listed here, so that a new one changes no line.

local dkjson = require "dkjson"
local lheap = require "lheap"
local lprof = require "lprof"
local sections = require "spec.support.sections"

local contents = {}

local DETAILS, TRACKS = 8, 10

local function show(value)
  if type(value) ~= "table" then
    return type(value) == "number" and ("%.15g"):format(value) or (tostring(value):gsub("%c", "?"))
  end
  local fields = {}
  for key, item in pairs(value) do
    fields[#fields + 1] = key .. "=" .. show(item)
  end
  table.sort(fields)
  return "{" .. table.concat(fields, " ") .. "}"
end

local function add(lines, kind, rows, keys)
  for _, row in ipairs(rows) do
    local words = { kind }
    for key in keys:gmatch("%S+") do
      words[#words + 1] = row[key] ~= nil and key .. "=" .. show(row[key]) or nil
    end
    lines[#lines + 1] = table.concat(words, " ")
  end
end

local function add_stacks(lines, metric, node, path)
  for _, child in ipairs(node.children) do
    local stack = path .. ";" .. child.name
    lines[#lines + 1] = child.self ~= 0 and ("%s stack %s %s"):format(metric, show(stack:sub(2)), show(child.self))
      or nil
    add_stacks(lines, metric, child, stack)
  end
end

local function add_profile(lines, profile, tags)
  local info = profile:info()
  add(
    lines,
    "info",
    { info },
    "kind title duration samples dropped frames slow_frames interval timer sample_bytes suspended"
  )
  add(lines, "info", { info }, "totals diff base margins runs warnings")
  local first = info.kind == "alloc" and "bytes" or "time"
  for metric in pairs(info.totals) do
    add_stacks(lines, metric, profile:tree({ metric = metric }), "")
    add(lines, metric .. " label", profile:labels({ metric = metric }), "key name self suspended")
  end
  add(lines, first .. " function", profile:functions(), "name source line kind removed self total")
  add(lines, first .. " line", profile:lines(), "source line removed self")
  add(lines, first .. " type", profile:types(), "name self")
  add(lines, first .. " owner", profile:owners(), "name self")
  add(lines, "zone", profile:zones(), "name count total longest")
  add(lines, "size", profile:heap_sizes(), "at bytes live_bytes")
  add(lines, "frame", profile:frames(), "index duration gc_time allocated kept totals")
  for _, frame in ipairs(profile:frames()) do
    local part = profile:filter({ frame = frame.index })
    add_stacks(lines, "frame " .. frame.index, part and part:tree() or { children = {} }, "")
    add(lines, "frame " .. frame.index .. " zone", part and part:zones() or {}, "name count total longest")
  end
  for _, sample in ipairs(profile:timeline()) do
    sample.name = sample.stack[1].name
    add(lines, "sample", { sample }, "at time name line")
  end
  -- Only a trace shows what these sections hold.
  if tags[DETAILS] or tags[TRACKS] then
    for _, event in ipairs(dkjson.decode(profile:render("trace")).traceEvents) do
      event.value = event.ph == "C" and event.args or nil
      add(lines, "event", { event.ph ~= "M" and event or nil }, "pid ts ph dur name value")
    end
  end
end

local function add_snapshot(lines, snapshot)
  add(
    lines,
    "info",
    { snapshot:info() },
    "title objects edges bytes gc_bytes external_bytes bytes_before rss at_exit warnings"
  )
  add(lines, "type", snapshot:types(), "name count bytes external parts unused")
  add(lines, "class", snapshot:classes(), "name count bytes")
  add(lines, "owner", snapshot:owners(), "name count bytes external")
  for _, row in ipairs(snapshot:objects()) do
    local words = { ("#%d %s %d"):format(row.id, row.type, row.bytes) }
    words[2] = row.type == "string" and show(row.name) .. (row.cut and "..." or "") or nil
    words[#words + 1] = row.site and ("at %s:%d"):format(row.site.source, row.site.line)
    for _, edge in ipairs(snapshot:object(row.id).edges) do
      words[#words + 1] = ("%s%s%d"):format(
        show(edge.name ~= "" and edge.name or edge.type),
        edge.weak and "~" or ">",
        edge.id
      )
    end
    lines[#lines + 1] = table.concat(words, " ")
  end
end

-- Returns the lines in sorted order, and the profile or the snapshot.
function contents.of(path)
  local file = assert(io.open(path, "rb"))
  local bytes, lines, profile = file:read("a"), {}, lprof.load(path)
  local result = profile or assert(lheap.load(path))
  file:close()
  if profile then
    add_profile(lines, profile, string.unpack("<I4", bytes, 9) > 1 and sections.of(bytes) or {})
  else
    add_snapshot(lines, result)
  end
  table.sort(lines)
  return lines, result
end

return contents
