-- What the commands share.

local launch = require "lprof.launch"
local quantities = require "lprof.cli.quantities"

local common = {}

common.FORMATS_HELP = "The extension picks the format: .lprof (native), .html, .txt, .json, .folded, "
  .. ".pb.gz (pprof), .trace (Perfetto), .cpuprofile, .heapprofile or .heapsnapshot. May be repeated."

---Ends the command with exit status 2.
---@param message string
---@return any never
function common.fail(message)
  io.stderr:write("lprof: ", message, "\n")
  return os.exit(2)
end

---Calls a library function, and ends the command if it raises or returns a failure.
---@param action function
---@param ... any
---@return any
function common.must(action, ...)
  local returned, result, message = pcall(action, ...)
  if not returned or not result then
    common.fail(returned and message or result)
  end
  return result
end

---Ends the command on a system where lprof cannot read or enter other processes.
---@param feature string
function common.need_other_processes(feature)
  if not launch.reads_other_processes then
    common.fail(feature .. " is not available on this system. Use lprof run, or load lprof.auto in the program.")
  end
end

---By each exact word of the command line, how Lua's own functions spell it.
---@type table<string, string>
common.lua_spellings = {}

---The command line. On Windows, `arg` has lost the letters that the code page lacks.
---@param arg table<integer, string>
---@return string[]
function common.exact_words(arg)
  local words = {}
  for index, word in ipairs(arg) do
    words[index] = launch.exact_word(#arg - index, word) or word
    common.lua_spellings[words[index]] = word
  end
  return words
end

---An argparse converter.
---@param name string
---@param least integer
---@return fun(word: string): integer?, string?
function common.whole_number(name, least)
  return function(word)
    local number = tonumber(word)
    local integer = number and math.tointeger(number)
    if integer and integer >= least then
      return integer
    end
    return nil, ("%s takes a %swhole number, not '%s'"):format(name, least > 0 and "positive " or "", word)
  end
end

---@param name string
---@param parse fun(word: string): number?
---@param expected string
---@return fun(word: string): number?, string?
local function converter(name, parse, expected)
  return function(word)
    local value = parse(word)
    return value, not value and ("%s takes %s, not '%s'"):format(name, expected, word) or nil
  end
end

---An argparse converter to seconds.
---@param name string
---@return fun(word: string): number?, string?
function common.duration(name)
  return converter(name, quantities.seconds, quantities.SECONDS_LOOK_LIKE)
end

---An argparse converter to bytes.
---@param name string
---@param least? integer
---@return fun(word: string): number?, string?
function common.size(name, least)
  return converter(name, function(word)
    return quantities.bytes(word, least)
  end, quantities.BYTES_LOOK_LIKE)
end

---@param command table
function common.declare_limit(command)
  command:option("-n --limit", "Show this many rows."):argname("N"):convert(common.whole_number("--limit", 1))
end

---Ends the command if one of the options was given.
---@param options table
---@param names string[]
---@param subject string
function common.refuse(options, names, subject)
  for _, name in ipairs(names) do
    if options[name] then
      common.fail(("--%s does not apply to %s"):format(name:gsub("_", "-"), subject))
    end
  end
end

---Declares where a report goes.
---@param command table
---@param formats string
function common.declare_outputs(command, formats)
  command:option("-f --format", formats .. ". Overrides the extension."):argname("F")
  command
    :option("-o --output", "Write to FILE instead of standard output. The extension picks the format.")
    :argname("FILE")
    :count("*")
end

local EPIPE = 32
local STDOUT, STDERR = 1, 2

local progress_width = 0

---Says on a terminal what a long wait is for. Without text, clears the line.
---@param text? string
function common.show_progress(text)
  if (text or progress_width > 0) and launch.terminal(STDERR) then
    io.stderr:write("\r", (" "):rep(progress_width), "\r", text or "")
    progress_width = #(text or "")
  end
end

-- The errno of a file that holds the other kind of result.
local EMEDIUMTYPE = 124
local LARGE_FILE = 2e6

---@param path string
---@return any result A profile or a snapshot.
---@return boolean is_snapshot
function common.load(path)
  local size = launch.file_size(path)
  common.show_progress(size > LARGE_FILE and ("Reading %.0f MB..."):format(size / 1e6) or nil)
  ---@type any, string?, integer?
  local result, problem, errno = require("lprof").load(path)
  if errno == EMEDIUMTYPE then
    result, problem = require("lheap").load(path)
  end
  common.show_progress(result and size > LARGE_FILE and "Analysing..." or nil)
  return result or common.fail(problem --[[@as string]]), errno == EMEDIUMTYPE
end

---Ends the command if writing failed. A closed pipe, as under `| head`, is no failure.
---@param returned boolean
---@param result any
---@param message string?
---@param errno integer?
---@return any
local function check_output(returned, result, message, errno)
  common.show_progress()
  return returned and (result or errno == EPIPE) or common.fail(returned and message or result)
end

---Writes to standard output.
---@param text string
---@return boolean is_read False if the reader has gone.
function common.print(text)
  launch.claim_output()
  local written, problem, errno = io.stdout:write(text)
  if written then
    written, problem, errno = io.stdout:flush()
  end
  check_output(true, written, problem, errno)
  return written ~= nil
end

-- The tools that read these formats would not show a warning, so it is printed instead.
local MUTE_FORMATS = { "folded", "trace", "cpuprofile", "heapprofile", "heapsnapshot", "heaptimeline" }

---@param result lprof.Profile|lheap.Snapshot
---@param options table parsed from the command line
function common.warn_if_mute(result, options)
  local is_mute = false
  for _, name in ipairs(options.format and { options.format } or options.output) do
    for _, format in ipairs(MUTE_FORMATS) do
      is_mute = is_mute or name:lower():match("%a*$") == format
    end
  end
  for _, warning in ipairs(is_mute and result:info().warnings or {}) do
    io.stderr:write("lprof: warning: ", (warning:gsub("%c", " ")), "\n")
  end
end

---Writes a profile or a snapshot where the command line says.
---@param result lprof.Profile|lheap.Snapshot
---@param options table parsed from the command line
---@param render_options table
function common.deliver(result, options, render_options)
  common.warn_if_mute(result, options)
  for _, path in ipairs(options.output) do
    check_output(pcall(result.save, result, path, options.format, render_options))
  end
  if #options.output == 0 then
    render_options.width, render_options.color = launch.terminal(STDOUT)
    common.print(check_output(pcall(result.render, result, options.format or "text", render_options)))
  end
end

return common
