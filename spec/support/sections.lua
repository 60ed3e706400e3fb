-- Takes a native file apart and puts it together again, by its grammar.

local envelope = require "spec.support.envelope"

local sections = {}

-- Each section's content by its tag.
function sections.of(file)
  local found, at = {}, 21
  while true do
    local blocks = {}
    repeat
      blocks[#blocks + 1], at = string.unpack("<s4xxxx", file, at)
    until blocks[#blocks] == ""
    local content = table.concat(blocks)
    if content == "" then
      return found
    end
    found[content:byte()] = content:sub(2)
  end
end

-- The file with its body, and then only the sections given, each as a tag and a content.
function sections.replace(file, ...)
  local given, tagged = { ... }, {}
  for index = 1, #given, 2 do
    tagged[#tagged + 1] = string.char(given[index]) .. given[index + 1]
  end
  return envelope.wrap(envelope.unwrap(file), file:byte(13), 2, table.unpack(tagged))
end

function sections.uints(...)
  local bytes = {}
  for _, value in ipairs({ ... }) do
    repeat
      bytes[#bytes + 1] = string.char(value & 0x7F | (value >> 7 ~= 0 and 0x80 or 0))
      value = value >> 7
    until value == 0
  end
  return table.concat(bytes)
end

-- Returns a function that reads the next uint, and one that skips bytes.
local function reader(content)
  local at = 1
  local function uint()
    local value, shift = 0, 0
    repeat
      local byte = content:byte(at)
      value, shift, at = value | (byte & 0x7F) << shift, shift + 7, at + 1
    until byte < 0x80
    return value
  end
  return uint, function(size)
    at = at + size
  end
end

local function list(uint, size)
  local items = {}
  for index = 1, uint() do
    items[index] = {}
    for field = 1, size do
      items[index][field] = uint()
    end
  end
  return items
end

-- A list whose items are `size` uints each, at the start of a section.
function sections.list(content, size)
  return list(reader(content), size)
end

-- The cells of an allocation profile's body: node, line, type and four values each.
function sections.cells(body)
  local uint, skip = reader(body)
  for _ = 1, 10 do
    uint()
  end
  for _ = 1, uint() do
    skip(uint())
  end
  uint()
  list(uint, 6)
  list(uint, 2)
  return list(uint, 7)
end

return sections
