---@meta lalloc

---An allocation tracker. Its recordings and profiles are those of lprof.
---@class lalloc
local lalloc = {}

---@class lalloc.Options: lprof.RecordingOptions
---@field sample_bytes? integer The mean bytes between samples. The default, 0, records every block.

---@param options? lalloc.Options
---@return lprof.Recording? recording
---@return string? message
---@return integer? errno
function lalloc.start(options) end

---Records one call. An error passes through, and `f` may yield.
---@param options lalloc.Options
---@param f function
---@param ... any
---@return lprof.Profile profile
---@return any ... The results of `f`.
---@overload fun(f: function, ...: any): lprof.Profile, ...
function lalloc.run(options, f, ...) end

return lalloc
