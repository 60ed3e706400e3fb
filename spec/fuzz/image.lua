-- Makes a small core file of an interpreter that runs a script: its heap, its stack, and where its files lie.

local image = {}

-- As in image.h.
local HEADING_BYTES = 8192

local PT_LOAD, PT_NOTE, PF_X, PF_W = 1, 4, 1, 2
local NT_PRSTATUS, NT_PRPSINFO, NT_FILE = 1, 3, 0x46494c45
local HEADER_BYTES, SEGMENT_BYTES, PAGE = 64, 56, 4096

-- Defines stand_still(), which fills the pipe and so blocks until that is closed.
local PRELUDE = "function stand_still() while io.write('still\\n') and io.flush() do end os.exit() end "

local function read(path)
  local file = assert(io.open(path, "rb"))
  local text = file:read("a")
  file:close()
  return text
end

local function padded(bytes, unit)
  return bytes .. ("\0"):rep(-#bytes % unit)
end

local function mappings_of(process)
  local memory, mappings = assert(io.open(("/proc/%s/mem"):format(process), "rb")), {}
  memory:setvbuf("no")
  for line in io.lines(("/proc/%s/maps"):format(process)) do
    local first, last, access, offset, name = line:match("^(%x+)-(%x+) (%S+) (%x+) %S+ %d+ *(.*)$")
    local mapping =
      { start = tonumber(first, 16), stop = tonumber(last, 16), offset = tonumber(offset, 16), name = name }
    if name == "[heap]" or name == "[stack]" then
      assert(memory:seek("set", mapping.start))
      local bytes = assert(memory:read(mapping.stop - mapping.start))
      local unused = (bytes:find("[^\0]") - 1) // 8 * 8
      mapping.start, mapping.bytes = mapping.start + unused, bytes:sub(unused + 1)
    end
    mappings[#mappings + 1] = (mapping.bytes or name:find("^/") and not access:find("w")) and mapping or nil
  end
  memory:close()
  return mappings
end

local function note(kind, content)
  return string.pack("<I4I4I4c8", 5, #content, kind, "CORE") .. padded(content, 4)
end

-- Every register points into the stack, so that the note suits any processor.
local function notes_of(mappings, with_files)
  local ranges, names, stack = {}, {}, 0
  for _, mapping in ipairs(mappings) do
    stack = mapping.name == "[stack]" and mapping.start or stack
    if not mapping.bytes then
      ranges[#ranges + 1] = string.pack("<I8I8I8", mapping.start, mapping.stop, mapping.offset // PAGE)
      names[#names + 1] = mapping.name .. "\0"
    end
  end
  local files = string.pack("<I8I8", #ranges, PAGE) .. table.concat(ranges) .. table.concat(names)
  return note(NT_PRSTATUS, string.pack("<c32I4c76", "", 1, "") .. string.pack("<I8", stack):rep(36))
    .. note(NT_PRPSINFO, string.pack("<c40c96", "", "lua"))
    .. (with_files and note(NT_FILE, files) or "")
end

local function segment(kind, flags, offset, address, stored, size)
  return string.pack("<I4I4I8I8I8I8I8I8", kind, flags, offset, address, 0, stored, size, 0)
end

-- Runs source that calls stand_still(), and waits for that. Gives the process's id, and a pipe whose closing ends it.
function image.launch(interpreter, source)
  local command = [[echo $$; exec env -i MALLOC_TOP_PAD_=0 "$(command -v '%s')" -e '%s']]
  local pipe = assert(io.popen(command:format(interpreter, (PRELUDE .. source):gsub("'", [['\'']]))))
  local process = pipe:read("l")
  assert(pipe:read("l") == "still", interpreter .. " did not run the script")
  repeat
  until read(("/proc/%s/stat"):format(process)):find("%) S")
  return math.tointeger(tonumber(process)), pipe
end

-- Only `with_files` does the image name the program's files.
function image.of(interpreter, source, with_files)
  local process, pipe = image.launch(interpreter, source)
  local mappings = mappings_of(process)
  pipe:close()

  local notes, count = notes_of(mappings, with_files), #mappings + 1
  local segments, memory = segment(PT_NOTE, 0, HEADER_BYTES + count * SEGMENT_BYTES, 0, #notes, 0), ""
  for _, mapping in ipairs(mappings) do
    local bytes, flags = mapping.bytes or "", mapping.bytes and PF_W or PF_X
    segments = segments
      .. segment(PT_LOAD, flags, HEADING_BYTES + #memory, mapping.start, #bytes, mapping.stop - mapping.start)
    memory = memory .. bytes
  end
  local ET_CORE = 4
  local header =
    string.pack("<c16I2c14I8c14I2I2c6", "\x7FELF\2\1\1", ET_CORE, "", HEADER_BYTES, "", SEGMENT_BYTES, count, "")
  return string.pack("c" .. HEADING_BYTES, header .. segments .. notes) .. memory
end

return image
