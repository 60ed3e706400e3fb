-- What the commands share.

local common = {}

common.FORMATS_HELP = "The extension picks the format: .lprof (native), .txt, .json, .folded, "
  .. ".cpuprofile or .pb.gz (pprof). May be repeated."

---Ends the command with exit status 2.
---@param message string
function common.fail(message)
  io.stderr:write("lprof: ", message, "\n")
  os.exit(2)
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

---An argparse converter.
---@param name string
---@return fun(word: string): integer?, string?
function common.positive_integer(name)
  return function(word)
    local number = tonumber(word)
    local integer = number and math.tointeger(number)
    if integer and integer > 0 then
      return integer
    end
    return nil, ("%s takes a positive whole number, not '%s'"):format(name, word)
  end
end

---Declares the options that shape a text report.
---@param command table
function common.declare_views(command)
  command:mutex(
    command:flag("--lines", "List the hottest lines."),
    command:flag("--tree", "Show the call tree, from callers down."),
    command:flag("--inverted", "Show the call tree, from the hottest functions up.")
  )
  command:option("-n --limit", "Show this many rows."):argname("N"):convert(common.positive_integer("--limit"))
end

---@param options table parsed from the command line
---@return lprof.RenderOptions
function common.render_options(options)
  local view = options.lines and "lines" or options.tree and "tree" or options.inverted and "inverted"
  return { view = view or nil, limit = options.limit, metric = options.metric }
end

return common
