local lheap = require "lheap"
local pages = require "spec.support.pages"
local shell = require "spec.support.shell"

local box, button, cell, contains = pages.box, pages.button, pages.cell, pages.contains
local find_row, grouped, saved = pages.find_row, pages.grouped, pages.saved

local SMALL = [[
  collectgarbage("stop")
  TEAM = {}
  for id = 1, 3 do TEAM[id] = setmetatable({ bio = ("b"):rep(1000 * id), score = id }, { __name = "Player" }) end
  TEAM[3].pet = setmetatable({}, { __name = "Pet" })
  require("lheap").external(TEAM[3].pet, 7000)
  WATCHED, NOTES = setmetatable({ TEAM[3] }, { __mode = "v" }), setmetatable({}, { __mode = "k" })
  NOTES[ TEAM[3] ] = setmetatable({}, { __name = "Note" })
  do
    local secret = setmetatable({}, { __name = "Secret" })
    function peek() return secret end
    function poke() secret = nil end
  end
  WORKER = coroutine.wrap(function() local job = { "job" } coroutine.yield(function() return job end) end)
  WORKER()
  for _ = 1, 20 do CHAIN = { node = { next = CHAIN } } end
  EMPTIED = {}
  for id = 1, 16384 do EMPTIED[id] = id end
  for id = 1, 16384 do EMPTIED[id] = nil end
  setmetatable({}, { __name = "Litter" })
  local _, _, _, _, _, _, _, _ = 1, 2, 3, 4, 5, 6, 7, 8
  require("lheap").dump(..., { collect = false })
]]

local LARGE = [[
  for link = 1, 1000000 do QUEUE = { next = QUEUE, load = link == 1 and ("needle"):rep(83334) or nil } end
  CROWD = {}
  for id = 1, 150000 do CROWD[id] = {} end
  rare_key = 1
  require("lheap").dump(...)
]]

-- Opens each id through the search, and gives what its view shows.
local VISIT = [[%s.map((id) => {
  const search = document.querySelector('main input');
  search.value = id;
  search.dispatchEvent(new Event('input'));
  document.querySelector('main tbody tr').click();
  const facts = [...document.querySelectorAll('.object dt')];
  const fact = (name) => facts.find((term) => term.textContent === name).nextSibling.textContent;
  const first = document.querySelector('[aria-label=Retainers] tbody tr:first-child:has(.leads)');
  const isGarbage = document.querySelector('.object').textContent.includes('This is garbage');
  return {id: Number(fact('Id')), path: fact('Path'), up: Number(first?.lastChild.textContent ?? 0), isGarbage};
})]]

describe("the objects of a snapshot's page #browser", function()
  local it, page = pages.browser(it, pending, teardown)
  local small, small_page, large, large_page

  setup(function()
    local function made(source)
      local path = shell.path(".lprof")
      shell.lua(source, path)
      local snapshot = assert(lheap.load(path))
      return snapshot, saved(snapshot)
    end
    small, small_page = made(SMALL)
    large, large_page = made(LARGE)
  end)

  teardown(function()
    large:close()
  end)

  local function largest(snapshot, class)
    return snapshot:objects({ class = class, limit = 1 })[1]
  end

  local function fact(name)
    return page:text(('.object dt:text-is("%s") + dd'):format(name))
  end

  local function open(path, address)
    page:open(path)
    page:visit(("file://%s#%s"):format(path, address))
  end

  local function open_object(path, id)
    open(path, "tab=objects&object=" .. id)
  end

  it("show the API's facts, their fields by size, and their retainers with the weak ones marked", function()
    local player = small:object(largest(small, "Player").id)
    open_object(small_page, player.id)
    assert.same(
      { tostring(player.id), "table", "Player", player.bytes .. " B", "7.00 kB", "TEAM[3]" },
      { fact("Id"), fact("Type"), fact("Class"), fact("Size"), fact("Outside Lua"), fact("Path") }
    )
    local fields = page:rows("Fields")
    local keys = page:texts('[aria-label=Fields] tr:has(code:text-is("key")) .tagged span')
    assert.same({ { '"score"' }, #player.edges - #{ "bio", "pet" } }, { keys, #fields })
    assert.same({ ".pet", ".bio" }, { fields[1][1], fields[2][1] })
    assert.equal("Note", find_row(fields, 1, "NOTES[key]")[2])
    local retainers = page:rows("Retainers")
    assert.equal(#player.retainers, #retainers)
    assert.same({ "array", "towards a root", "TEAM", "[3]" }, { table.unpack(retainers[1], 1, 4) })
    assert.equal("weak", find_row(retainers, 3, "WATCHED")[2])
    page:click('.object dt:text-is("Dominator") + dd button')
    assert.equal(tostring(player.dominator), fact("Id"))
  end)

  it("are found by a path as a leak's row spells it", function()
    open(small_page, "tab=objects")
    for query, expected in pairs({
      ["team[*]"] = { "TEAM[3]", "TEAM[2]", "TEAM[1]" },
      ["TEAM[3][*]"] = { "TEAM[3].pet", "TEAM[3].bio" },
      ["... -> <app.lua:7> -> local job[*]"] = { "job[1]" },
    }) do
      page:visit(("file://%s#tab=objects&find=%s"):format(small_page, query))
      local paths = page:texts("[aria-label=Objects] code")
      for index, path in ipairs(paths) do
        paths[index] = path:match("%S+$")
      end
      assert.same(expected, paths)
    end
  end)

  it("are ranked by a first column that includes memory outside Lua", function()
    open(small_page, "tab=classes")
    assert.equal("Retained + outside", page:text("[aria-label=Classes] [aria-sort=descending]"))
    local retained = small:object(largest(small, "Pet").id).retained
    assert.equal(("%.2f kB"):format((7000 + retained) / 1000), find_row(page:rows("Classes"), 6, "Pet")[1])
  end)

  it("step over upvalues, so that each closure is a retainer", function()
    open_object(small_page, largest(small, "Secret").id)
    local names = page:texts("[aria-label=Retainers] .clue")
    table.sort(names)
    assert.same({ "peek", "poke" }, names)
    page:click("[aria-label=Retainers] td")
    assert.equal("Secret", find_row(page:rows("Fields"), 1, "upvalue secret")[2])
  end)

  it("all have the API's path, and a marked retainer that leads to the roots unless they are garbage", function()
    local ids, shown = {}, {}
    for index, object in ipairs(small:objects({ limit = 1e5 })) do
      ids[index] = object.id
    end
    open(small_page, "tab=objects")
    for index, view in ipairs(page:evaluate(VISIT:format("[" .. table.concat(ids, ",") .. "]"))) do
      assert.equal(ids[index], view.id)
      shown[view.id] = view
    end
    for id, view in pairs(shown) do
      local paths, at, steps = {}, view, 0
      for _, path in ipairs(small:paths(id, { limit = 1000 })) do
        paths[path.text] = true
      end
      assert.equal(view.path ~= "(roots)" and not next(paths), view.isGarbage)
      assert(paths[view.path] or not next(paths), view.path)
      while not view.isGarbage and at.path ~= "(roots)" do
        at, steps = shown[at.up], steps + 1
        assert(at and steps < 12, view.path)
      end
    end
    assert.is_true(shown[largest(small, "Litter").id].isGarbage)
  end)

  it("open from a box, a class, a cluster, a path and the list of mostly empty tables", function()
    local id = tostring(largest(small, "Pet").id)
    page:open(small_page)
    for tab, clicks in pairs({
      Retained = { box(".pet: Pet"), button("Details") },
      Classes = { cell("Pet"), '[aria-label="Largest of the class"] td' },
      Clusters = { cell("Pet"), button("Open the object") },
      Paths = { cell("Pet") },
    }) do
      page:click(button(tab))
      for _, selector in ipairs(clicks) do
        page:click(selector)
      end
      assert.equal(id, fact("Id"), tab)
    end
    page:click(button("Types"))
    assert.same({ "EMPTIED" }, page:texts('[aria-label="Mostly empty"] code'))
    contains(small:render("text"):match("Mostly empty\n[^\n]*"), page:rows("Mostly empty")[1][1])
    page:click('[aria-label="Mostly empty"] td')
    assert.equal("EMPTIED", fact("Path"))
  end)

  it("are walked with the keyboard alone, and come back with Back, Forward and a reload", function()
    page:open(small_page)
    page:press("5", "/")
    page:type("TEAM[3].pet")
    page:press("Enter", "Enter")
    assert.equal("TEAM[3].pet", fact("Path"))
    assert.equal("Pet", page:text(":focus"))
    for _ = 0, page:count(".object dd button, [aria-label=Retainers] th button") do
      page:press("Tab")
    end
    assert.equal(1, page:count("[aria-label=Retainers] tr:focus"))
    for _, path in ipairs({ "TEAM[3]", "TEAM", "_G", "(roots)" }) do
      page:press("Enter")
      assert.same({ path, 1 }, { fact("Path"), page:count("main :focus") })
    end
    page:back()
    page:back()
    assert.equal("TEAM", fact("Path"))
    page:forward()
    page:reload()
    assert.equal("_G", fact("Path"))
    page:press("Escape")
    assert.same({ "TEAM[3].pet", "Pet" }, { page:value("main input"), page:rows("Objects")[1][5] })
  end)

  it("are found by a class, a function's name, a key or an id", function()
    local id = tostring(largest(small, "Note").id)
    open(small_page, "tab=objects")
    for query, path in pairs({ secret = "upvalue secret", peek = "peek", score = "key", [id] = "NOTES[key]" }) do
      page:visit(("file://%s#tab=objects&find=%s"):format(small_page, query))
      contains(table.concat(page:texts("[aria-label=Objects] code"), "\n"), path)
    end
    contains(
      page:text("main .note"),
      ("Searched %s of %s objects."):format(grouped(small:info().objects), grouped(small:info().objects))
    )
    page:visit(("file://%s#tab=objects&object=4"):format(small_page))
    contains(page:text("main"), "No object has the id 4")
  end)

  it("lead from a 500 kB string at the end of a million links to the roots in a few steps", function()
    open(large_page, "tab=objects&find=needleneedle")
    page:click("[aria-label=Objects] td")
    assert.same({ tostring(largest(large, "string").id), "500 kB" }, { fact("Id"), fact("Size") })
    assert.equal("QUEUE.next (x999,999).load", fact("Path"))
    page:click("[aria-label=Retainers] td")
    assert.same({ "towards a root", "999,999 steps up" }, page:texts("[aria-label=Retainers] tr:first-child .tag"))
    for _, path in ipairs({ "QUEUE", "_G", "(roots)" }) do
      page:click("[aria-label=Retainers] td")
      assert.equal(path, fact("Path"))
    end
  end)

  it("say what a large heap's page leaves out, of searches, of lists and of fields", function()
    local function number(text)
      return tonumber((text:gsub(",", "")))
    end
    open(large_page, "tab=paths")
    assert.matches("^[%d,]+ smaller ones are left out", page:text(".more .note"))
    page:press("/")
    page:type("rare_key")
    assert.matches("No match.*Searched 2,000 of [%d,]+ paths", page:text(".more"))
    page:click(button("Search this page's objects"))
    assert.equal('"rare_key"', page:rows("Objects")[1][4])
    local searched = "lprof report FILE --find %s searches all strings, keys, classes and functions"
    contains(page:text("main .note"), ("of %s objects. Long strings keep only"):format(grouped(large:info().objects)))
    contains(page:text("main .note"), searched:format("rare_key"))
    page:visit(("file://%s#tab=objects&find=APP.sessions[*]"):format(large_page))
    contains(page:text("main .note"), "--find sessions finds this path's last key")
    page:visit(("file://%s#tab=objects&find=no+such"):format(large_page))
    assert.equal("No match", page:text(".found"))
    contains(page:text("main .note"), searched:format("'no such'"))

    page:visit(("file://%s#tab=objects&find=CROWD"):format(large_page))
    page:click('tr:has(code:text-is("CROWD"))')
    local text = page:text(".links:has([aria-label=Fields])")
    local left_out, megabytes = text:match("And ([%d,]+) more fields, retaining ([%d.]+) MB")
    assert.equal(150000, #page:rows("Fields") + number(text:match("([%d,]+) left") or "0") + number(left_out))
    local element = large:object(large:object(tonumber(fact("Id")), { limit = 1 }).edges[1].id)
    assert.near(number(left_out) * element.bytes / 1e6, tonumber(megabytes), 0.01)
    contains(text, "lprof report FILE --object " .. fact("Id"))

    page:visit(("file://%s#tab=objects&find=QUEUE.next"):format(large_page))
    page:click("[aria-label=Objects] td")
    for _ = 1, 30 do
      if page:count('[aria-label=Fields] tr:first-child :text-is("not in this page")') == 0 then
        page:click("[aria-label=Fields] td")
      end
    end
    page:click('[aria-label=Fields] :text-is("not in this page")')
    assert.equal(large:object(tonumber(fact("Id")), { limit = 1 }).class, fact("Class"))
    contains(page:text(".object"), "lprof report FILE --object " .. fact("Id"))
  end)

  it("have clusters whose marked retainers lead to the roots under busted", function()
    local snapshot = lheap.snapshot()
    page:open(saved(snapshot, { view = "clusters" }))
    snapshot:close()
    local ends = page:evaluate([[Array.from({length: 12}, (_, row) => {
      document.querySelector('[aria-label=Clusters] tbody').rows[row].click();
      for (let step = 0; step < 100; step++)
        document.querySelector('[aria-label=Retainers] tr:first-child .leads')?.click();
      return document.querySelector('.details h2').textContent;
    })]])
    assert.equal(("(roots)"):rep(12), table.concat(ends))
  end)
end)

describe("a snapshot's page that the command opens #browser", function()
  local it, page = pages.browser(it, pending, teardown)

  it("starts at the object or the search that was asked for", function()
    local file, path = shell.path(".lprof"), shell.path(".html")
    shell.lua("NEEDLE = { 'in the haystack' } require('lheap').dump(...)", file)
    shell.output({ shell.LPROF, "report", file, "--find", "haystack", "-o", path })
    page:open(path)
    assert.equal("haystack", page:value("input[type=search]"))
    local id = lheap.load(file):find("NEEDLE")[1].id
    shell.output({ shell.LPROF, "report", file, "--object", id, "-o", path })
    page:open(path)
    pages.contains(page:text(".object"), '"in the haystack"')
    pages.contains(page:address(), "object=" .. id)
  end)
end)
