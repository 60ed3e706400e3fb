---@meta lprof

---A CPU and wall-clock sampler. Times are in seconds.
---@class lprof
---@field _VERSION string
local lprof = {}

---@alias lprof.Metric "time"|"samples"
---@alias lprof.Format "native"|"text"|"json"|"folded"|"cpuprofile"|"pprof"

---@class lprof.Options
---@field title? string
---@field interval? number Seconds between samples, from 0.0001 to 60. Default 0.001.
---@field clock? "cpu"|"wall" Default "cpu".
---@field depth? integer How many innermost frames to keep. Default 128.
---@field timeline? boolean Keep the order of the newest samples.
---@field output? string|string[] Files to write when the recording stops.

---@class lprof.Info
---@field kind "cpu"|"wall"
---@field title string
---@field duration number Wall time that the recording ran.
---@field samples integer
---@field rate number Samples for each second of measured time.
---@field interval number The interval that was asked for.
---@field clock "cpu"|"wall"
---@field timer "perf"|"tick"|"monotonic"|"mixed" What drove the samples.
---@field dropped integer Samples lost for lack of memory, or past a limit.
---@field totals table<lprof.Metric, number>

---@class lprof.Function
---@field name string
---@field source string
---@field line integer 0 if there is none.
---@field kind "lua"|"c"|"vm"

---@class lprof.LineRow: lprof.Function
---@field self number Includes the C functions and the collector that the line called.

---@class lprof.FunctionRow: lprof.Function
---@field self number
---@field total number Counts recursion once.

---@class lprof.Node: lprof.FunctionRow
---@field children lprof.Node[]

---@class lprof.Sample
---@field at number Wall time from the start of the recording.
---@field time number The time that the sample stands for.
---@field line integer In the innermost Lua function.
---@field stack lprof.Function[] Innermost first; shared between samples.

---@class lprof.QueryOptions
---@field metric? lprof.Metric
---@field limit? integer

---@class lprof.TreeOptions: lprof.QueryOptions
---@field inverted? boolean

---@class lprof.RenderOptions: lprof.QueryOptions
---@field view? "summary"|"functions"|"lines"|"tree"|"inverted" For the text format.

---An immutable result. Closing it frees its memory at once.
---@class lprof.Profile
local Profile = {}

---@return lprof.Info
function Profile:info() end

---@param options? lprof.QueryOptions
---@return lprof.FunctionRow[] rows Largest `self` first.
function Profile:functions(options) end

---@param options? lprof.QueryOptions
---@return lprof.LineRow[] rows Largest first.
function Profile:lines(options) end

---@param options? lprof.TreeOptions `limit` applies to each list of children.
---@return lprof.Node root
function Profile:tree(options) end

---@param options? { limit?: integer }
---@return lprof.Sample[] samples Oldest first; empty unless the recording kept a timeline.
function Profile:timeline(options) end

---@param other lprof.Profile
---@return lprof.Profile sum
function Profile:merge(other) end

---@param base lprof.Profile
---@return lprof.Profile difference Growth is positive.
function Profile:diff(base) end

---@param format lprof.Format
---@param options? lprof.RenderOptions
---@return string
function Profile:render(format, options) end

---@param path string
---@param format? lprof.Format By default, the extension decides.
---@param options? lprof.RenderOptions
---@return true? saved
---@return string? message
---@return integer? errno
function Profile:save(path, format, options) end

---Closing it stops it. One that is merely dropped goes on until the state closes.
---@class lprof.Recording
local Recording = {}

---Stops, and writes `output`. If that fails, calling again still gives the profile.
---@return lprof.Profile? profile
---@return string? message
---@return integer? errno
function Recording:stop() end

---@return lprof.Profile so_far
function Recording:peek() end

---Like `peek`, but the recording goes on from empty.
---@return lprof.Profile so_far
function Recording:rotate() end

---@param options? lprof.Options
---@return lprof.Recording? recording
---@return string? message
---@return integer? errno
function lprof.start(options) end

---Profiles one call. An error passes through, and `f` may yield.
---@param options lprof.Options
---@param f function
---@param ... any
---@return lprof.Profile profile
---@return any ... The results of `f`.
---@overload fun(f: function, ...: any): lprof.Profile, ...
function lprof.run(options, f, ...) end

---Reads a file in the native format.
---@param path string
---@return lprof.Profile? profile
---@return string? message
---@return integer? errno
function lprof.load(path) end

return lprof
