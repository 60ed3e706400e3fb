-- Stands in for lua-term on Lua 5.5. busted uses it only to choose colours.
return {
  isatty = function()
    return false
  end,
}
