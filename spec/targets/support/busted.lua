-- busted's settings for these specs. They record nothing in busted's own process, so they need no helper.
return {
  _all = {
    ROOT = { "spec/targets" },
    pattern = { "_spec%.lua$" },
    recursive = false,
    output = "scripts/busted/output.lua",
  },
}
