---@meta lprof.outside
-- The C module behind exec, attach, top and stacks. It is private to the command.

---@class lprof.outside.State
---@field number integer From 1.
---@field version integer Such as 504.
---@field address string Of its main thread.
---@field bytes integer From `states`: Lua's count, or 0 once it is closed.
---@field result any From `profiles` and `snapshots`.

---A process or a core file. A failure gives nil, a message and perhaps a word for its cause.
---@class lprof.outside.Subject
---@field name fun(self): string
---@field exists fun(self): boolean False once it has ended, or has replaced its program.
---@field is_copy fun(self): boolean Whether it was forked, and still had its parent's program when it was opened.
---@field lacked_room fun(self): boolean Whether lprof has had too little address space to read it.
---@field find_lua fun(self): { version: integer, release: integer, is_luajit: boolean }? What its files have.
---@field search fun(self, enough?: integer): integer Gives how many states are open. 0 looks only at stacks.
---@field states fun(self): lprof.outside.State[]
---@field record fun(self, options: table): true? Takes those of lprof.start, and `from_launch`.
---@field settle fun(self) Comes before `profiles`.
---@field profiles fun(self, clock: "cpu"|"wall"): lprof.outside.State[]?, string?
---@field restart fun(self)
---@field snapshots fun(self, options: { strings?: integer, state?: integer }): lprof.outside.State[]?, string?, string?
---@field stacks fun(self, options: table): string?, string?, string? Takes locals, state, limit and color.
---@field use_files fun(self) Reports show its source files from now on.
---@field close fun(self)

---attach/binding/ says what each function does.
---@class lprof.outside
---@field open fun(process_or_core: integer|string): lprof.outside.Subject?, string?, string?
---@field sample fun(subjects: lprof.outside.Subject[], seconds: number): boolean
---@field combine fun(parts: table[], title: string, warnings: string[], is_heap: boolean): any, string?
---@field check_outputs fun(options: { output: string[] }, mode: string): true?, string?
---@field now fun(): number
---@field catch_interrupts fun()
---@field take_keys fun()
---@field next_key fun(): string?
---@field rows fun(): integer
---@field lay_out fun(alignment: string, cells: string[], width?: integer, color?: boolean): string
---@field start fun(words: string[], variables: string[], outputs: string[]): integer?, string?, integer?
---@field poll fun(): integer?, integer?
---@field end_alike fun(status: integer, signal: integer)
---@field processes fun(): integer[]
---@field pid_namespace fun(process: integer): integer
---@field make_spool fun(parent: string): string?, string?
---@field list_directory fun(path: string): string[]
---@field link fun(path: string, name?: string): string?, string?
---@field agent_variable fun(settings: table, mode: string, spool: string): string
local outside

return outside
