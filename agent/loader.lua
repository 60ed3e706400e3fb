-- Loads one of the modules in lprof's library. If the host hides Lua's API from it, says what to do.
-- Any version of Lua may get here, so this keeps to the syntax of 5.1.

local HIDDEN_API = [[
lprof cannot reach Lua's C API in this program (%s).
If the program has Lua built in, link it with -Wl,-E, or link liblprof.a into it.
If it loads Lua with dlopen, pass RTLD_GLOBAL, or start it with LD_PRELOAD set to that library.
If its Lua is compiled as C++, build lprof with: make BUILD=build-engine LUA_INCDIR=DIR LUA_LINKAGE=c++]]

---@param name string
---@return table
return function(name)
  local loaded, module = pcall(require, "lprof." .. name)
  if loaded then
    return module
  end
  local missing = tostring(module):match("undefined symbol: [%w_]*lua[%w_]*")
  error(missing and HIDDEN_API:format(missing) or module, 0)
end
