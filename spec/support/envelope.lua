-- The native file's envelope, written again from its grammar.

local envelope = {}

local CRC_TABLE = {}
for byte = 0, 255 do
  local crc = byte
  for _ = 1, 8 do
    crc = crc >> 1 ~ (crc & 1) * 0xEDB88320
  end
  CRC_TABLE[byte] = crc
end

-- From version 2 on, `content` is the body's, and any further sections follow with their tags.
function envelope.wrap(content, kind, version, ...)
  local parts, crc = {}, 0xFFFFFFFF
  local function add(bytes)
    for index = 1, #bytes do
      crc = CRC_TABLE[(crc ~ bytes:byte(index)) & 0xFF] ~ crc >> 8
    end
    parts[#parts + 1] = bytes .. string.pack("<I4", crc ~ 0xFFFFFFFF)
  end
  add("\x89LPROF\r\n" .. string.pack("<I4I4", version or 1, kind))
  for _, section in ipairs((version or 1) > 1 and { "\1" .. content, ... } or { content }) do
    for at = 1, #section, 65536 do
      add(string.pack("<s4", section:sub(at, at + 65535)))
    end
    add(string.pack("<s4", ""))
  end
  if (version or 1) > 1 then
    add(string.pack("<s4", ""))
  end
  return table.concat(parts)
end

-- The body's content.
function envelope.unwrap(file)
  local blocks, at = {}, 21
  repeat
    blocks[#blocks + 1], at = string.unpack("<s4xxxx", file, at)
  until blocks[#blocks] == ""
  return table.concat(blocks):sub(string.unpack("<I4", file, 9) > 1 and 2 or 1)
end

return envelope
