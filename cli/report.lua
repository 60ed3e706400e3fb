-- lprof report: shows, merges and converts saved profiles.

local lprof = require "lprof"
local common = require "lprof.cli.common"

local report = { name = "report" }

---@param parser table
function report.declare(parser)
  local command = parser
    :command("report")
    :summary("Show or convert saved profiles.")
    :description("Show a saved profile, or convert it. Several files are added together.")
    :epilog("Examples:\n  lprof report app.lprof --lines\n  lprof report a.lprof b.lprof -o both.pb.gz")
  command:argument("files", "Files in the native format."):argname("FILE"):args("+")
  common.declare_views(command)
  command:option("--metric", "What to measure: time (the default) or samples."):argname("M")
  command
    :option("-f --format", "text, json, folded, cpuprofile, pprof or native. Overrides the extension.")
    :argname("F")
  command
    :option("-o --output", "Write to FILE instead of standard output. " .. common.FORMATS_HELP)
    :argname("FILE")
    :count("*")
end

---@param paths string[]
---@return lprof.Profile
local function load_all(paths)
  local profile = common.must(lprof.load, paths[1])
  for index = 2, #paths do
    local sum <close> = profile
    local other <close> = common.must(lprof.load, paths[index])
    profile = common.must(sum.merge, sum, other)
  end
  return profile
end

---@param options table
function report.execute(options)
  local profile = load_all(options.files)
  local render_options = common.render_options(options)
  for _, path in ipairs(options.output) do
    common.must(profile.save, profile, path, options.format, render_options)
  end
  if #options.output == 0 then
    local text = common.must(profile.render, profile, options.format or "text", render_options)
    common.must(io.stdout.write, io.stdout, text)
    common.must(io.stdout.flush, io.stdout)
  end
end

return report
