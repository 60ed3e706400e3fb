---@meta

---What game.c gives to each mod.
engine = {}

---Runs a coroutine, a turn each frame. It is given the frame's number, and so is each yield.
---@param behaviour fun(frame: integer)
function engine.spawn(behaviour) end

---@param frames integer
---@param callback fun()
---@return integer timer
function engine.after(frames, callback) end

---@param timer integer
function engine.cancel(timer) end

---@param side integer In pixels.
---@return userdata
function engine.texture(side) end

---Begins a zone inside the mod's own, as `lprof.zone` does.
---@param name string
---@return { close: fun(self: any) }
function engine.zone(name) end
