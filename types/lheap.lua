---@meta lheap

---Heap snapshots. Sizes are in bytes.
---@class lheap
local lheap = {}

---@alias lheap.Format "native"|"text"|"html"|"json"|"heapsnapshot"
---@alias lheap.Type "state"|"table"|"string"|"function"|"cfunction"|"upvalue"|"userdata"|"thread"|"proto"

---@class lheap.Options
---@field title? string
---@field collect? boolean Collect garbage first. Default true.
---@field strings? integer How many bytes of each string value to keep. Default 64.
---@field progress? fun(done: integer, total: integer): boolean? Returns false to cancel.

---@class lheap.DumpOptions: lheap.Options
---@field fork? boolean Capture and write in a child process.

---@class lheap.Limit
---@field limit? integer

---@class lheap.RenderOptions: lheap.Limit, lprof.TextStyle
---@field view? "summary"|"types"|"classes"|"clusters"|"paths"|"owners"|"tree"|"object"|"find" A page opens with it.
---@field class? string For the view "paths".
---@field id? integer For the view "object".
---@field text? string For the view "find".
---@field base? lheap.Snapshot|lheap.Snapshot[] Report the leaks since this one, or over this series.

---@class lheap.Info
---@field title string
---@field objects integer
---@field edges integer
---@field bytes integer The sum of the objects' sizes.
---@field gc_bytes integer Lua's own count at the time.
---@field bytes_before? integer Lua's count before the snapshot's own collection.
---@field rss? integer The process's resident size then.
---@field at_exit? boolean Whether it was taken as the program ended. Older files do not say.
---@field external_bytes integer What the objects own outside Lua.
---@field warnings string[] What is doubtful about the snapshot, each with a cause and a remedy.

---@class lheap.Amount
---@field name string
---@field count integer
---@field bytes integer

---@class lheap.Parts
---@field parts table<string, integer> Bytes by purpose.
---@field unused table<string, integer> Capacity within those that holds nothing.

---@class lheap.TypeRow: lheap.Amount, lheap.Parts
---@field external integer

---@class lheap.GrowthRow: lheap.Amount
---@field external integer

---@class lheap.OwnerRow: lheap.Amount
---@field external integer

---@alias lheap.Site { name: string, source: string, line: integer }

---@class lheap.ClassRow: lheap.OwnerRow
---@field retained integer

---@class lheap.ClusterRow: lheap.ClassRow
---@field id integer Of one of its objects.
---@field retainers { name: string, field: string, references: integer }[]

---@class lheap.ObjectRow
---@field id integer
---@field type lheap.Type
---@field class string
---@field name string A string's text, a function's name and place, else the class.
---@field cut? true For a string that is longer than its `name`.
---@field bytes integer
---@field retained integer
---@field external integer Retained outside Lua.
---@field site? lheap.Site Where it was made, if an lalloc recording saw that.

---@class lheap.Match: lheap.ObjectRow
---@field match "string"|"class"|"function"|"key" Where the text is.

---Like objects that are held in one way, and all that only they keep alive.
---@class lheap.TreeRow: lheap.ClassRow
---@field parent integer The index of the row that keeps them alive; 0 for the first.
---@field id integer Of the one that retains most.
---@field field string The last step of their path.

---@class lheap.Reference
---@field type string "field", "index", "upvalue", "local" and so on.
---@field name string
---@field frame? string The function, for a reference from a stack.
---@field id integer The object at the other end.
---@field class string Of that object.

---@class lheap.Edge: lheap.Reference
---@field weak boolean

---@class lheap.Step: lheap.Reference
---@field repeats integer How many like steps in a row this stands for.

---@class lheap.Object: lheap.ObjectRow, lheap.Parts
---@field reachable integer
---@field dominator? integer An id; absent for the state and for garbage.
---@field edges lheap.Edge[]
---@field retainers lheap.Edge[]

---@class lheap.Path
---@field text string
---@field length integer
---@field steps lheap.Step[] From the roots. The middle of a very long path is left out.

---@class lheap.SiteShare
---@field name string
---@field source string
---@field line integer
---@field share number Of the row's growth, from 0 to 1.

---@class lheap.Origin: lheap.SiteShare
---@field callers lheap.SiteShare[] The lines in other files that led there.

---@class lheap.Leak
---@field id integer Of one of the objects, in the last snapshot.
---@field path string Without the steps through other files that lead to the holder.
---@field full_path string
---@field class string
---@field count integer 0 for an object that only grew.
---@field bytes integer With all that came along.
---@field external integer
---@field holder? { source: string, line: integer } The last closure or call on the path.
---@field defined? { source: string, line: integer } Of the objects themselves, if they are closures or coroutines.
---@field also string[] Other paths that would keep the objects alive.
---@field site? lheap.Site The first of `sites`.
---@field caller? lheap.Site The first of its `callers`.
---@field sites lheap.Origin[] Largest first.
---@field vanished? { path: string, bytes: integer } Where about as much was lost.
---@field steady? boolean Over a series: whether it grew in every interval.
---@field trend? integer[] Over a series: its growth at each snapshot, from 0.

---With memory outside Lua. growth = leaked + moved - freed.
---@class lheap.Balance
---@field growth integer
---@field leaked integer The sum of the rows of `leaks`.
---@field moved integer What came to a path from another, and what lprof itself keeps in the heap.
---@field freed integer What left a path, for another or for good.
---@field garbage integer The change in what waits for the collector, which the others leave out.

---An immutable copy of a heap's structure. Closing it frees its memory at once.
---@class lheap.Snapshot
local Snapshot = {}

---@return lheap.Info
function Snapshot:info() end

---@param options? lheap.Limit
---@return lheap.TypeRow[]
function Snapshot:types(options) end

---@param options? lheap.Limit
---@return lheap.ClassRow[] rows Largest `retained` first.
function Snapshot:classes(options) end

---@param options? lheap.Limit Applies to each list of retainers too.
---@return lheap.ClusterRow[] rows Largest `retained` first.
function Snapshot:clusters(options) end

---@param options? { class?: string, limit?: integer }
---@return lheap.ObjectRow[] rows Largest `retained` first.
function Snapshot:objects(options) end

---Searches strings, classes, functions' names, and the keys and variables that hold objects.
---@param text string
---@param options? lheap.Limit
---@return lheap.Match[] rows Largest `retained` first.
function Snapshot:find(text, options) end

---The dominator tree, as a list.
---@param options? lheap.Limit
---@return lheap.TreeRow[] rows Largest `retained` first, so a parent comes before its children.
function Snapshot:tree(options) end

---@param id integer
---@param options? lheap.Limit Applies to `edges` and `retainers`.
---@return lheap.Object?
---@return string? message
function Snapshot:object(id, options) end

---@param id integer
---@param options? lheap.Limit Default 5.
---@return lheap.Path[]? paths One for each retainer; named routes first, then the shortest.
---@return string? message
function Snapshot:paths(id, options) end

---@param base lheap.Snapshot|lheap.Snapshot[] Of a series, the oldest counts.
---@param options? lheap.Limit
---@return lheap.GrowthRow[] growth By class.
function Snapshot:diff(base, options) end

---@param earlier lheap.Snapshot|lheap.Snapshot[] A series comes oldest first.
---@param options? lheap.Limit
---@return lheap.Leak[] growth By holder: steady rows first, then the largest.
function Snapshot:leaks(earlier, options) end

---@param earlier lheap.Snapshot|lheap.Snapshot[]
---@return lheap.Balance
function Snapshot:balance(earlier) end

---@param options? lheap.Limit
---@return lheap.OwnerRow[]
function Snapshot:owners(options) end

---@param options { owner: string }
---@return lheap.Snapshot part
function Snapshot:filter(options) end

---@param format lheap.Format
---@param options? lheap.RenderOptions
---@return string
function Snapshot:render(format, options) end

---@param path string
---@param format? lheap.Format By default, the extension decides.
---@param options? lheap.RenderOptions
---@return true? saved
---@return string? message
---@return integer? errno
function Snapshot:save(path, format, options) end

---Frees its memory at once, as `<close>` does.
function Snapshot:close() end

---A child process that is writing a snapshot. Closing the handle waits for it.
---@class lheap.Dump
local Dump = {}

---@return boolean ended Never blocks.
function Dump:done() end

---@return true? written
---@return string? message
---@return integer? errno
function Dump:wait() end

---Waits for the child, as `<close>` does.
function Dump:close() end

---@param options? lheap.Options
---@return lheap.Snapshot? snapshot
---@return string? message
---@return integer? errno
function lheap.snapshot(options) end

---Takes a snapshot and saves it, in the format that the extension names.
---@param path string
---@param options? lheap.DumpOptions
---@return true|lheap.Dump|nil result A handle with `fork`.
---@return string? message
---@return integer? errno
function lheap.dump(path, options) end

---@param path string
---@return lheap.Snapshot? snapshot
---@return string? message
---@return integer? errno
function lheap.load(path) end

---What keeps a value alive, other than the function that asks.
---@param value table|string|function|userdata|thread
---@param options? lheap.Limit Default 5.
---@return lheap.Path[]
function lheap.why(value, options) end

---Keeps ids stable from one snapshot to the next.
---@param on? boolean Default true.
---@return true? done
---@return string? message
---@return integer? errno
function lheap.track(on) end

---Names the class that a metatable stands for.
---@param metatable table
---@param name string?
function lheap.name(metatable, name) end

---Says how much memory a value owns outside Lua.
---@param value table|function|userdata|thread
---@param bytes integer
function lheap.external(value, bytes) end

return lheap
