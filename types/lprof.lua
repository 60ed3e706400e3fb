---@meta lprof

---A CPU and wall-clock sampler. Times are in seconds.
---@class lprof
---@field _VERSION string
local lprof = {}

---@alias lprof.Metric "time"|"samples"|"bytes"|"count"|"live_bytes"|"live_count"|"peak_bytes"
---@alias lprof.Format "native"|"text"|"html"|"json"|"folded"|"pprof"|"cpuprofile"|"heapprofile"|"trace"

---@class lprof.RecordingOptions
---@field title? string
---@field depth? integer How many innermost frames to keep, beside as many outermost, up to 64. Default 128.
---@field slow_frames? number Keep stacks only for frames longer than so many seconds.
---@field output? string|string[] Files to write when the recording stops.
---@field timeline? boolean Keep the order of the newest samples of time, and of passes through zones.

---@class lprof.Options: lprof.RecordingOptions
---@field interval? number Seconds between samples, from 0.0001 to 60. Default 0.001.
---@field clock? "cpu"|"wall" Default "cpu".
---@field timer? "auto"|"monotonic" "monotonic" samples between the kernel's ticks, and may cause EINTR.
---@field native? boolean Show C and C++ frames between Lua's.
---@field suspended? boolean With the wall clock, also charge suspended coroutines for their waits.

---@class lprof.Info
---@field kind "cpu"|"wall"|"alloc"
---@field title string
---@field duration number Wall time that the recording ran.
---@field samples integer
---@field rate number Samples for each second of running time.
---@field suspended? number For the wall clock: the part of `totals.time` that coroutines spent waiting.
---@field interval? number The interval that was asked for.
---@field sample_bytes? integer For allocations, in place of `interval`, `clock` and `timer`.
---@field frames integer How many calls of `lprof.frame` it saw.
---@field slow_frames? number
---@field diff? true
---@field base? table<lprof.Metric, number> Of a diff: the base's mean totals.
---@field margins? table<lprof.Metric, number> Of a diff of several runs: how much of `totals` may be noise.
---@field runs? { base: integer, new: integer } Of a diff: how many runs each side has.
---@field clock? "cpu"|"wall"
---@field timer? "perf"|"tick"|"monotonic"|"mixed" What drove the samples.
---@field dropped integer Samples lost for lack of memory, or past a limit.
---@field totals table<lprof.Metric, number> Without `peak_bytes` if the profile has no peak, as in older files.
---@field warnings string[] What is doubtful about the profile, each with a cause and a remedy.

---@class lprof.Function
---@field name string
---@field source string
---@field line integer 0 if there is none.
---@field kind "lua"|"c"|"native"|"vm"
---@field removed? true In a diff: `line` is one of the base, and an edit has removed it.

---@class lprof.LineRow: lprof.Function
---@field self number Includes the C functions and the collector that the line called.
---@field self_margin? number In a diff of several runs: how much of `self` may be noise.

---@class lprof.FunctionRow: lprof.Function
---@field self number
---@field total number Counts recursion once.
---@field self_margin? number In a diff of several runs: how much of `self` may be noise.
---@field total_margin? number

---@class lprof.CallRow: lprof.Function
---@field total number
---@field total_margin? number In a diff of several runs: how much of `total` may be noise.

---@class lprof.Node: lprof.FunctionRow
---@field recursive? true With `fold`: inner calls of the function are folded into this node.
---@field children lprof.Node[]

---@class lprof.Sample
---@field at number Wall time from the start of the recording.
---@field time number The time that the sample stands for.
---@field line integer In the innermost Lua function.
---@field stack lprof.Function[] Innermost first; shared between samples.

---@class lprof.Share
---@field name string
---@field self number

---@class lprof.Frame
---@field index integer From 1.
---@field duration number
---@field gc_time number
---@field allocated integer Bytes.
---@field kept boolean Whether `filter` can show its stacks.
---@field totals table<lprof.Metric, number> The first two metrics.

---@class lprof.HeapSize
---@field at number Wall time from the start of the recording.
---@field bytes integer The whole heap: Lua's count, and the recorded string buffers that it leaves out.
---@field live_bytes integer Allocated during the recording and not yet freed. The highest is the peak.

---@class lprof.TextStyle
---@field width? integer Shorten text to fit so many columns.
---@field color? boolean Use terminal escapes.

---@class lprof.QueryOptions
---@field metric? lprof.Metric
---@field limit? integer

---@class lprof.TreeOptions: lprof.QueryOptions
---@field inverted? boolean
---@field fold? boolean Fold direct and mutual recursion.

---@class lprof.FunctionOptions: lprof.QueryOptions
---@field sort? "self"|"total"
---@field by? "function"|"file" With "file", each file counts as one function.

---@alias lprof.View
---| "summary"|"functions"|"lines"|"tree"|"inverted"|"callers"
---| "types"|"frames"|"owners"|"labels"|"zones"

---@class lprof.RenderOptions: lprof.FunctionOptions, lprof.TextStyle
---@field view? lprof.View For text; a page opens with it.
---@field key? string The label that the view "labels" is of.
---@field name? string The function that the view "callers" is of.

---An immutable result. Closing it frees its memory at once.
---@class lprof.Profile
local Profile = {}

---@return lprof.Info
function Profile:info() end

---@param options? lprof.FunctionOptions
---@return lprof.FunctionRow[] rows Largest `self` first, unless `sort` says otherwise.
function Profile:functions(options) end

---Who makes the outermost call of a function.
---@param name string Or its place, such as "app.lua:12".
---@param options? lprof.QueryOptions
---@return lprof.CallRow[] rows Largest first.
function Profile:callers(name, options) end

---What the innermost call of a function calls.
---@param name string Or its place, such as "app.lua:12".
---@param options? lprof.QueryOptions
---@return lprof.CallRow[] rows Largest first.
function Profile:callees(name, options) end

---@param options? lprof.QueryOptions
---@return lprof.LineRow[] rows Largest first.
function Profile:lines(options) end

---@param options? lprof.TreeOptions `limit` applies to each list of children.
---@return lprof.Node root
function Profile:tree(options) end

---@param options? { limit?: integer }
---@return lprof.Sample[] samples Oldest first; empty unless the recording kept a timeline.
function Profile:timeline(options) end

---@param options? lprof.QueryOptions
---@return lprof.Share[] rows Allocations by type; empty for other profiles.
function Profile:types(options) end

---@param options? lprof.QueryOptions
---@return lprof.Share[] rows
function Profile:owners(options) end

---@class lprof.LabelRow: lprof.Share
---@field key string
---@field suspended number The part of `self` that coroutines spent waiting.

---@param options? { key?: string, metric?: lprof.Metric, limit?: integer } Without a key, each key's rows in turn.
---@return lprof.LabelRow[] rows One for each value.
function Profile:labels(options) end

---@class lprof.ZoneRow
---@field name string
---@field count integer
---@field total number Elapsed time, which counts recursion once.
---@field longest number

---@param options? { limit?: integer }
---@return lprof.ZoneRow[] rows Largest `total` first.
function Profile:zones(options) end

---@alias lprof.LabelValue string|number|boolean

---@class lprof.Filter
---@field owner? string
---@field frame? integer
---@field label? table<string, lprof.LabelValue>
---@field zone? string|string[]
---@field focus? string|string[] Keeps the stacks with a function whose name or file has the text.
---@field ignore? string|string[] Leaves such stacks out.
---@field name? string Keeps the stacks with the function of that name, or at that place.
---@field suspended? boolean True keeps only the time of suspended coroutines, and false only the rest.

---@param options? lprof.QueryOptions The rows are the same for every `metric`.
---@return lprof.Frame[] rows Longest first.
function Profile:frames(options) end

---@return lprof.HeapSize[] sizes Oldest first, and at most 2,048; empty unless it is of one recording of allocations.
function Profile:heap_sizes() end

---@param options lprof.Filter
---@return lprof.Profile? part
---@return string? message
function Profile:filter(options) end

---@param other lprof.Profile
---@return lprof.Profile sum Its peak is the higher of the two.
function Profile:merge(other) end

---@param base lprof.Profile
---@param options? { edited?: boolean } `edited` matches functions and lines that have moved.
---@return lprof.Profile difference Growth is positive.
function Profile:diff(base, options) end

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

---Frees its memory at once, as `<close>` does.
function Profile:close() end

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

---@class lprof.LastFrame
---@field index integer
---@field duration number
---@field gc_time number
---@field allocated integer Bytes.
---@field totals table<lprof.Metric, number> The first two metrics.
---@field zones lprof.ZoneRow[] The passes that ended in it.
---@field functions lprof.FunctionRow[] The 16 with the most `self`.

---The latest frame. Cheap enough to call in every frame.
---@param into? lprof.LastFrame An earlier result, which is filled again so that there is no garbage.
---@return lprof.LastFrame? frame Nil if no frame has ended, or the recording has stopped.
function Recording:last_frame(into) end

---Stops it and frees its memory, as `<close>` does.
function Recording:close() end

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

---@class lprof.Comparison
---@field base lprof.Profile|lprof.Profile[]
---@field new lprof.Profile|lprof.Profile[]
---@field edited? boolean Match functions and lines that have moved.

---The mean of the new runs minus that of the base's, with margins of noise.
---@param runs lprof.Comparison
---@return lprof.Profile? difference
---@return string? message
---@return integer? errno
function lprof.compare(runs) end

---Ends a frame for every recording of this state. Makes no garbage.
function lprof.frame() end

---Sets a label of the running coroutine, until it is changed. Makes no garbage.
---@param key string
---@param value lprof.LabelValue? Nil clears it.
function lprof.label(key, value) end

---Calls `f` with these labels too, and then puts the coroutine's labels back, after an error too.
---@param labels table<string, lprof.LabelValue>
---@param f function
---@param ... any
---@return any ... The results of `f`.
function lprof.with(labels, f, ...) end

---@class lprof.Zone
local Zone = {}

---Ends it and any zones inside it, as `<close>` does.
function Zone:close() end

---Begins a zone of the running coroutine. Given `f`, calls it inside the zone, and returns its results.
---@param name string
---@return lprof.Zone
---@overload fun(name: string, f: function, ...: any): ...
function lprof.zone(name) end

---Makes this state's recordings of time follow it to the calling OS thread.
---@return true? done
---@return string? message
---@return integer? errno
function lprof.attach_thread() end

---Names one Lua or C closure in profiles.
---@param f function
---@param name string
---@return true? done
---@return string? message
---@return integer? errno
function lprof.name(f, name) end

---Gives a mod or a sandbox its code, by the start of its chunk names, and its environment.
---@param name string
---@param options { source?: string, env?: table }
---@return true? done
---@return string? message
---@return integer? errno
function lprof.owner(name, options) end

return lprof
