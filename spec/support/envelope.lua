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

function envelope.wrap(content, kind, version)
  local parts, crc = {}, 0xFFFFFFFF
  local function add(bytes)
    for index = 1, #bytes do
      crc = CRC_TABLE[(crc ~ bytes:byte(index)) & 0xFF] ~ crc >> 8
    end
    parts[#parts + 1] = bytes .. string.pack("<I4", crc ~ 0xFFFFFFFF)
  end
  add("\x89LPROF\r\n" .. string.pack("<I4I4", version or 1, kind))
  for at = 1, #content, 65536 do
    add(string.pack("<s4", content:sub(at, at + 65535)))
  end
  add(string.pack("<s4", ""))
  return table.concat(parts)
end

function envelope.unwrap(file)
  local blocks, at = {}, 21
  while at < #file do
    blocks[#blocks + 1], at = string.unpack("<s4xxxx", file, at)
  end
  return table.concat(blocks)
end

return envelope
