-- What a random program keeps: items, the containers that collect them, and the holders of those.
-- Holders are found by name, so that the generator itself refers to nothing that it plants.

local lheap = require "lheap"

local shapes = {}

---@class planted.Kind
---@field name string Unique in the program. It names the holder, and is part of every string.
---@field item string
---@field class string For items that are instances.
---@field length integer Of the text in each item. Short enough that Lua 5.5 keeps it in its own heap.

local EXTERNAL_BYTES = 4096
local metatables, live_externals = {}, 0

---@return integer bytes What the items that Lua has not collected own outside it.
function shapes.live_external_bytes()
  return live_externals * EXTERNAL_BYTES
end

local function release()
  live_externals = live_externals - 1
end

---@param class string
---@param fields table
---@param finalizer? function
---@return table
local function instance(class, fields, finalizer)
  metatables[class] = metatables[class] or { __name = class, __gc = finalizer }
  return setmetatable(fields, metatables[class])
end

---@param kind planted.Kind
---@param id integer
---@return string
local function text(kind, id)
  return ("%s %06d %s"):format(kind.name, id, ("x"):rep(kind.length))
end

---@param payload string
local function wait_with(payload)
  coroutine.yield()
  return payload
end

-- `bytes` is a rough size without the text, and serves only to choose how many to make.
---@type table<string, { bytes: integer, has_text?: boolean, external?: integer, make: fun(kind: planted.Kind, id: integer): any }>
shapes.items = {
  number = {
    bytes = 0,
    make = function(_, id)
      return id + 0.5
    end,
  },
  short_string = {
    bytes = 45,
    make = function(kind, id)
      return ("%s:%06d"):format(kind.name, id)
    end,
  },
  string = { bytes = 45, has_text = true, make = text },
  record = {
    bytes = 150,
    make = function(_, id)
      return { id = id, x = 0.5, y = 1.5 }
    end,
  },
  instance = {
    bytes = 150,
    has_text = true,
    make = function(kind, id)
      return instance(kind.class, { id = id, body = text(kind, id) })
    end,
  },
  nested_record = {
    bytes = 550,
    has_text = true,
    make = function(kind, id)
      local made = { id = id, headers = { agent = text(kind, id) }, parts = { { 1, 2 }, { 3, 4 } } }
      made.headers.request = made
      return made
    end,
  },
  closure = {
    bytes = 250,
    has_text = true,
    make = function(kind, id)
      local payload = instance(kind.class, { body = text(kind, id) })
      return function()
        return payload, id
      end
    end,
  },
  coroutine = {
    bytes = 1100,
    has_text = true,
    make = function(kind, id)
      local thread = coroutine.create(wait_with)
      assert(coroutine.resume(thread, text(kind, id)))
      return thread
    end,
  },
  external = {
    bytes = 80,
    external = EXTERNAL_BYTES,
    make = function(kind, id)
      local made = instance(kind.class .. "Texture", { handle = id }, release)
      lheap.external(made, EXTERNAL_BYTES)
      live_externals = live_externals + 1
      return made
    end,
  },
}

local LABELS = { "north", "south", "east", "west", "inner", "outer", "upper", "lower" }

---@return table
local function empty()
  return {}
end

-- `new` takes the number of items to come. `add` returns the container, which may be another value than before.
---@type table<string, { bytes: integer, new: (fun(total: integer): any), add: fun(container: any, item: any, id: integer, name: string): any }>
shapes.containers = {
  list = {
    bytes = 20,
    new = empty,
    add = function(list, item)
      list[#list + 1] = item
      return list
    end,
  },
  map_by_name = {
    bytes = 80,
    new = empty,
    add = function(map, item, id, name)
      map[("%s-%06d"):format(name:upper(), id)] = item
      return map
    end,
  },
  map_by_number = {
    bytes = 40,
    new = empty,
    add = function(map, item, id)
      map[1000003 * id] = item
      return map
    end,
  },
  set = {
    bytes = 40,
    new = empty,
    add = function(set, item)
      set[item] = true
      return set
    end,
  },
  lists_by_user = {
    bytes = 25,
    new = empty,
    add = function(users, item, id)
      local user = ("user%d@example"):format(id % 60)
      users[user] = users[user] or {}
      table.insert(users[user], item)
      return users
    end,
  },
  linked_list = {
    bytes = 110,
    new = function()
      return false
    end,
    add = function(head, item)
      return { next = head, value = item }
    end,
  },
  doubly_linked_queue = {
    bytes = 150,
    new = function()
      local ends = { value = false, next = false, previous = false }
      return { first = ends, last = ends }
    end,
    add = function(queue, item)
      local node = { value = item, next = false, previous = queue.last }
      queue.last.next, queue.last = node, node
      return queue
    end,
  },
  wrapper_chain = {
    bytes = 130,
    new = function()
      return empty
    end,
    add = function(previous, item)
      return function()
        return previous(item)
      end
    end,
  },
  trie = {
    bytes = 200,
    new = empty,
    add = function(root, item, id)
      local node = root
      for level = 0, 4 do
        local label = LABELS[(id >> 3 * level) % 8 + 1]
        node[label] = node[label] or {}
        node = node[label]
      end
      node.series = item
      return root
    end,
  },
  -- The keys are there from the start, and outlive the program.
  ephemeron = {
    bytes = 40,
    new = function(total)
      local owners = {}
      for id = 1, total do
        owners[id] = {}
      end
      return { owners = owners, notes = setmetatable({}, { __mode = "k" }) }
    end,
    add = function(both, item, id)
      both.notes[both.owners[id]] = item
      return both
    end,
  },
}

---@param parent table
---@param key string
---@return table
local function table_at(parent, key)
  parent[key] = parent[key] or {}
  return parent[key]
end

---@alias planted.Holder fun(name: string, change: fun(value: any): any)

---@param find_table fun(): table
---@return planted.Holder
local function field_of(find_table)
  return function(name, change)
    local parent = find_table()
    parent[name] = change(parent[name])
  end
end

---@param source string In which NAME stands for the variable.
---@param name string
---@return function
local function compile(source, name)
  return assert(load(source:gsub("NAME", name), "@mod_" .. name .. ".lua"))
end

-- Each replaces the value that it holds under a name by what `change` makes of it. The first value is nil.
---@type table<string, planted.Holder>
shapes.holders = {
  global = field_of(function()
    return _G
  end),
  module_field = field_of(function()
    return table_at(table_at(package.loaded, "app.store"), "state")
  end),
  registry_field = field_of(debug.getregistry),
  instance_field = field_of(function()
    local app = table_at(_G, "APP")
    app.server = app.server or instance("Server", { port = 80 })
    return app.server
  end),
  upvalue = function(name, change)
    local handlers = table_at(_G, "HANDLERS")
    local event = "on_" .. name:reverse()
    handlers[event] = handlers[event] or compile("local NAME return function(change) NAME = change(NAME) end", name)()
    handlers[event](change)
  end,
  coroutine_local = function(name, change)
    local tasks = table_at(_G, "TASKS")
    local task = "run_" .. name:reverse()
    if not tasks[task] then
      tasks[task] = coroutine.create(compile("local NAME while true do NAME = coroutine.yield()(NAME) end", name))
      assert(coroutine.resume(tasks[task]))
    end
    assert(coroutine.resume(tasks[task], change))
  end,
}

-- Lists that several classes share. `path` is how a row names them.
---@type table<string, { path: string, find: fun(): table }>
shapes.shared_lists = {
  registry_references = { path = "registry[", find = debug.getregistry },
  mixed_list = {
    path = "WORLD",
    find = function()
      return table_at(_G, "WORLD")
    end,
  },
}

-- Adds the items from `first` to `last`, of `total`, to a container.
---@param kind planted.Kind
---@param container string
---@param value any The container, or nil for a new one.
---@param first integer
---@param last integer
---@param total integer
---@return any value
function shapes.fill(kind, container, value, first, last, total)
  local make, add = shapes.items[kind.item].make, shapes.containers[container].add
  if value == nil then
    value = shapes.containers[container].new(total)
  end
  for id = first, last do
    value = add(value, make(kind, id), id, kind.name)
  end
  return value
end

return shapes
