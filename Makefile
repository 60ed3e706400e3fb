# make            builds into BUILD (build/), laid out like an installed tree, for each Lua whose headers it finds
# make install    honours PREFIX and DESTDIR; so does make uninstall
#                 These three take LUA=interpreter, or LUA_INCDIR=directory, for one Lua alone. If that directory has
#                 Lua's sources, the layout comes from them; LUA_LINKAGE=c++ says that they are compiled as C++.
# make demo       profiles examples/routes.lua
# make test       takes LUA=interpreter, SPEC=file, SANITIZE=1 and BUSTED_FLAGS=options
#                 make, demo and test take TARGET=arm64, musl, windows or posix; see docs/platforms.md
# make matrix     tries lprof on many builds of Debian's Lua source; takes LUA=interpreter
# make planted    shows one random program with planted leaks, and lheap's verdict; takes SEED=number
# make prosody    looks for a leak planted in a plugin of Debian's Prosody
# make bench      takes SUITE=name and ROUNDS=count
# make fuzz       takes SECONDS=count and FUZZERS=load, core or memory, and FUZZED_LUAS=interpreters
# make lint       checks, JOBS=count files at a time; make format applies the formatters
# make rock       packs a source rock; make rockspec writes one that installs from this git checkout
#
# demo, test, matrix, prosody, bench, fuzz, lint and format install the Debian or Ubuntu packages that they lack.

include scripts/targets.mk

ROCKSPEC := $(wildcard rockspec/lprof-*.rockspec)
VERSION := $(word 2,$(subst -, ,$(ROCKSPEC)))

# The first that is found serves the plain names: lprof, liblprof.a and lprof.pc.
LUA_VERSIONS := 5.4 5.5 5.3
find_lua = $(shell scripts/find-lua.sh $(1))

# The compiler would take a lua.h from CPPFLAGS before any other, so that is the Lua to build for.
LUA_INCDIR ?= $(patsubst %/lua.h,%,$(firstword $(wildcard $(patsubst -I%,%/lua.h,$(filter -I%,$(CPPFLAGS))))))

# A LUA_VERSION in the environment is somebody else's, as in many container images.
ifneq ($(LUA_INCDIR),)
LUA_VERSION := $(call find_lua,version-of-headers "$(LUA_INCDIR)")
else ifdef LUA
LUA_VERSION := $(call find_lua,version-of "$(LUA)")
else ifneq ($(origin LUA_VERSION),command line)
FOUND_VERSIONS := $(foreach version,$(LUA_VERSIONS),$(if $(call find_lua,headers $(version)),$(version)))
LUA_VERSION := $(firstword $(FOUND_VERSIONS) $(LUA_VERSIONS))
OTHER_VERSIONS := $(if $(LIBDIR)$(LUADIR),,$(filter-out $(LUA_VERSION),$(FOUND_VERSIONS)))
endif
INTERPRETER := $(or $(LUA),$(call find_lua,interpreter $(LUA_VERSION)),lua$(LUA_VERSION))
LUA_COMMAND := $(if $(findstring /,$(INTERPRETER)),$(abspath $(INTERPRETER)),$(INTERPRETER))
LUA_HEADERS := $(or $(LUA_INCDIR),$(call find_lua,headers "$(LUA_VERSION)" "$(LUA_COMMAND)"))

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib/lua/$(LUA_VERSION)
LUADIR ?= $(PREFIX)/share/lua/$(LUA_VERSION)
TYPESDIR ?= $(PREFIX)/share/lprof/types
EMBEDDIR ?= $(PREFIX)
BUILD ?= build
OBJCOPY ?= objcopy

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes \
  -Wno-missing-field-initializers $(if $(WERROR),-Werror)
SANITIZERS := $(if $(filter 1,$(SANITIZE)),\
  -fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
COMMON_CFLAGS = -std=c11 -D_GNU_SOURCE -DLPROF_VERSION='"$(VERSION)"' -DLPROF_ROOT='""' -I. $(SYSTEM_FOLDERS:%=-I%) $(WARNINGS)
LUA_CFLAGS = -I$(VERSION_FOLDER) $(addprefix -isystem ,$(LUA_HEADERS)) \
  $(if $(HOST_FACTS),-DLPROF_HOST_FACTS -I$(dir $(HOST_FACTS)))
USER_CFLAGS = -MMD -MP $(SANITIZERS) $(CPPFLAGS) $(CFLAGS)
COMPILE_COMMON = $(CC) $(COMMON_CFLAGS) $(USER_CFLAGS)
COMPILE = $(CC) $(COMMON_CFLAGS) $(LUA_CFLAGS) $(USER_CFLAGS)
LINK = $(CC) $(SANITIZERS) $(CFLAGS) $(LDFLAGS)

# The compiler says what it builds for. SYSTEM=posix asks for the portable code on Linux too.
PREDEFINED := $(shell $(CC) $(CPPFLAGS) $(CFLAGS) -dM -E -x c /dev/null 2>/dev/null | cut -d ' ' -f 2)
defines = $(filter $(1),$(PREDEFINED))
CPU := $(if $(call defines,__x86_64__),x86_64,$(if $(call defines,__aarch64__),arm64,generic))
ifeq ($(filter-out undefined environment,$(origin SYSTEM)),)
SYSTEM := $(if $(call defines,_WIN32),windows,$(if $(and $(call defines,__linux__),$(CPU:generic=)),linux,posix))
endif

FOLDERS_OF_linux := common unix linux linux/$(CPU) cpu/$(CPU)
FOLDERS_OF_posix := common unix portable posix cpu/$(CPU)
FOLDERS_OF_windows := common portable windows cpu/$(CPU)
SYSTEM_FOLDERS := $(addprefix core/os/,$(FOLDERS_OF_$(SYSTEM)))

# Only Linux has `lprof exec` and `lprof attach`.
on_linux = $(if $(filter linux,$(SYSTEM)),$(1))

MODULE_SUFFIX := so
PROGRAM_SUFFIX :=
# no-plt, now: resolving a symbol inside the signal handler would take the loader's lock. The first
# holds however a host links liblprof.a.
# nodelete: the signal handler and the exit handler must outlive any Lua state.
OBJECT_CFLAGS := -fPIC -fvisibility=hidden -fno-plt
LIBRARY_LDFLAGS := -shared -pthread -Wl,-z,nodelete -Wl,-z,now
LIBRARY_LIBS := -lz -lm $(call on_linux,-lrt) $(if $(call defines,__linux__),-ldl)
ifeq ($(SYSTEM),windows)
MODULE_SUFFIX := dll
PROGRAM_SUFFIX := .exe
# The default model reaches each variable through one more global symbol, with no prefix.
OBJECT_CFLAGS := -mcmodel=small
LIBRARY_LDFLAGS := -shared -static-libgcc -Wl,--version-script=core/os/windows/exports.map
LIBRARY_LIBS := -l:libz.a -lntdll
# A DLL names the one that has its Lua.
LIBRARY_LUA = $(LUA_LIBS)
else ifneq ($(call defines,__APPLE__),)
OBJECT_CFLAGS := -fvisibility=hidden
LIBRARY_LDFLAGS := -shared -undefined dynamic_lookup
endif

MODULES := lprof lheap lalloc
VERSION_FOLDER := core/vm/lua$(subst .,,$(LUA_VERSION))

# The common folders know nothing of Lua, and are compiled once for all versions.
COMMON_FOLDERS := core/base core/format $(SYSTEM_FOLDERS) core/profile core/profile/export \
  lheap/model lheap/analysis lheap/leaks lheap/export $(call on_linux,attach)
LUA_FOLDERS := $(VERSION_FOLDER) core/vm/layout core/vm core/vm/probe $(wildcard core/runtime/*) core/binding \
  lheap/capture $(MODULES) embed agent $(call on_linux,agent/exec attach/binding)
COMMON_BUILD ?= $(BUILD)/obj/common
LUA_BUILD := $(BUILD)/obj/$(LUA_VERSION)
COMMON_OBJECTS := $(patsubst %.c,$(COMMON_BUILD)/%.o,$(wildcard $(COMMON_FOLDERS:=/*.c)))
LUA_OBJECTS := $(patsubst %.c,$(LUA_BUILD)/%.o,$(wildcard $(LUA_FOLDERS:=/*.c)))
PRELOAD_OBJECTS := $(patsubst %.c,$(COMMON_BUILD)/%.o,$(call on_linux,$(wildcard agent/preload/*.c)))
HOST_FACTS := $(if $(LUA_LINKAGE)$(wildcard $(LUA_INCDIR)/lstate.h),$(LUA_BUILD)/host/host_facts.h)

# A reader is the walkers of one version, compiled again to read another process. It needs no Lua headers,
# so every build has all three. Given a host's sources, that version's reader is for the host.
READER_SOURCES := $(wildcard attach/reader/*.c core/vm/outside/*.c) core/vm/layout/facts.c \
  $(filter-out %/blocks.c %/coroutines.c %/heap_control.c %/hook.c %/stack_digest.c %/threads.c,$(wildcard core/vm/*.c)) \
  $(filter-out core/runtime/code/native_%,$(wildcard core/runtime/code/*.c core/runtime/names/*.c)) \
  $(filter-out %/annotations.c %/capture.c %/tracker.c,$(wildcard lheap/capture/*.c))
is_for_host = $(and $(HOST_FACTS),$(filter $(1),$(LUA_VERSION)))
reader_build = $(if $(call is_for_host,$(1)),$(LUA_BUILD),$(COMMON_BUILD))/reader$(1)
reader_cflags = -DVM_OUTSIDE -DREADER=READER_$(subst .,,$(1)) -DREADER_VERSION=$(subst .,0,$(1)) \
  -Icore/vm/lua$(subst .,,$(1)) $(if $(call is_for_host,$(1)),-DLPROF_HOST_FACTS -I$(dir $(HOST_FACTS)))
READERS := $(foreach version,$(call on_linux,$(LUA_VERSIONS)),$(call reader_build,$(version)).o)

OBJECTS := $(COMMON_OBJECTS) $(LUA_OBJECTS) $(READERS)
COMMAND_OBJECTS := $(READERS) $(foreach folder,agent attach core/os/linux/target,\
  $(filter $(COMMON_BUILD)/$(folder)% $(LUA_BUILD)/$(folder)%,$(OBJECTS)))

LIBRARY := $(BUILD)/lib/lua/$(LUA_VERSION)/lprof.$(MODULE_SUFFIX)
PRELOAD := $(call on_linux,$(dir $(LIBRARY))lprof/preload.so)
ARCHIVE := $(BUILD)/lib/liblprof$(LUA_VERSION).a
HEADER := $(BUILD)/include/lprof.h
COMMAND := $(BUILD)/bin/lprof
SHARE := $(BUILD)/share/lua/$(LUA_VERSION)
HELPERS := agent/auto.lua agent/busted.lua agent/loader.lua
LOADERS := $(foreach module,$(MODULES),$(module)/$(module).lua)
SCRIPTS := $(filter-out %.d.lua,$(wildcard cli/*.lua))
LUA_FILES := $(HELPERS:agent/%=$(SHARE)/lprof/%) $(SCRIPTS:%=$(SHARE)/lprof/%) $(MODULES:%=$(SHARE)/%.lua)

# $(call for_other_versions,target)
for_other_versions = $(foreach version,$(OTHER_VERSIONS),$(MAKE) --no-print-directory LUA_VERSION=$(version) $(1) &&) true

.PHONY: all one modules install install-modules uninstall uninstall-modules rock rockspec clean FORCE
all: one
	+@$(call for_other_versions,modules)

one: modules $(HEADER)
	@cp $(ARCHIVE) $(BUILD)/lib/liblprof.a
	@$(call write_pkgconfig,$(BUILD),$(abspath $(BUILD)),lprof)
	@$(call write_command,$(COMMAND),$(abspath $(SHARE)),$(abspath $(dir $(LIBRARY))))
	@command -v "$(LUA_COMMAND)" >/dev/null || \
	  echo "Note: the lprof command needs $(LUA_COMMAND), which is not on PATH. LUA=interpreter names another." >&2

$(COMMAND) $(BUILD)/lib/liblprof.a $(BUILD)/lib/pkgconfig/lprof.pc: one ;

modules: $(LIBRARY) $(PRELOAD) $(ARCHIVE) $(LUA_FILES)
	@mkdir -p $(BUILD)/bin $(BUILD)/lib/pkgconfig
	@$(call write_pkgconfig,$(BUILD),$(abspath $(BUILD)),lprof$(LUA_VERSION))
	@$(call write_command,$(COMMAND)$(LUA_VERSION),$(abspath $(SHARE)),$(abspath $(dir $(LIBRARY))))

# $(call keep_settings,text): rewrites the target only when its text changes, so that other settings cause a rebuild.
keep_settings = mkdir -p $(@D) && echo '$(1)' > $@.new && { cmp -s $@.new $@ && rm $@.new || mv $@.new $@; }

$(COMMON_BUILD)/settings: FORCE
	@$(call keep_settings,$(COMPILE_COMMON) $(OBJECT_CFLAGS) $(LDFLAGS))

$(LUA_BUILD)/settings: FORCE
	@test -n "$(filter $(LUA_VERSION),$(LUA_VERSIONS))" || { echo "lprof needs Lua 5.3, 5.4 or 5.5, but" \
	  "$(if $(LUA_INCDIR),the lua.h in LUA_INCDIR=$(LUA_INCDIR),LUA=$(LUA)) is missing or of another version." >&2; exit 1; }
	@test -n "$(LUA_HEADERS)" || { echo "The Lua $(LUA_VERSION) headers are missing: install them" \
	  "(liblua$(LUA_VERSION)-dev on Debian), or set LUA_INCDIR." >&2; exit 1; }
	@$(call keep_settings,$(COMPILE) $(OBJECT_CFLAGS) $(LDFLAGS) $(LUA_LINKAGE))

$(HOST_FACTS): $(VERSION_FOLDER)/version_facts.def $(wildcard $(LUA_HEADERS)/*.h) $(LUA_BUILD)/settings
	@mkdir -p $(@D)
	@echo "  GEN $@"
	@scripts/host-facts.sh $(if $(filter c++,$(LUA_LINKAGE)),$(CXX) -x c++,$(CC) -x c) \
	  -I$(VERSION_FOLDER) -I$(LUA_HEADERS) $(CPPFLAGS) > $@.new
	@mv $@.new $@

$(COMMON_OBJECTS) $(PRELOAD_OBJECTS): $(COMMON_BUILD)/%.o: %.c $(COMMON_BUILD)/settings
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(COMPILE_COMMON) $(OBJECT_CFLAGS) -c $< -o $@

$(LUA_OBJECTS): $(LUA_BUILD)/%.o: %.c $(LUA_BUILD)/settings $(HOST_FACTS)
	@mkdir -p $(@D)
	@echo "  CC  $< ($(LUA_VERSION))"
	@$(COMPILE) $(OBJECT_CFLAGS) -c $< -o $@

LINK_INTO_ONE = $(CC) -r -nostdlib $(filter-out -fsanitize%,$(CFLAGS)) \
  $(if $(findstring -flto,$(CFLAGS)),-flinker-output=nolto-rel)

# $(call reader_rules,version): the three readers use the same names, so each keeps only its own global.
define reader_rules
$(call reader_build,$(1))/%.o: %.c $(COMMON_BUILD)/settings $(if $(call is_for_host,$(1)),$(HOST_FACTS))
	@mkdir -p $$(@D)
	@echo "  CC  $$< (to read $(1))"
	@$$(COMPILE_COMMON) $(call reader_cflags,$(1)) $$(OBJECT_CFLAGS) -c $$< -o $$@

$(call reader_build,$(1)).o: $(READER_SOURCES:%.c=$(call reader_build,$(1))/%.o)
	@$$(LINK_INTO_ONE) $$^ -o $$@.whole
	@$$(OBJCOPY) --keep-global-symbol=READER_$(subst .,,$(1)) $$@.whole $$@

-include $(READER_SOURCES:%.c=$(call reader_build,$(1))/%.d)
endef
$(foreach version,$(LUA_VERSIONS),$(eval $(call reader_rules,$(version))))

# The assembler includes these, which the compiler's list of dependencies leaves out.
$(filter %/html_page.o %/html_viewer.o,$(OBJECTS)): $(wildcard viewer/*.html viewer/*/*)

$(LIBRARY): $(OBJECTS)
	@mkdir -p $(@D)
	@echo "  LD  $@"
	@$(LINK) $(LIBRARY_LDFLAGS) $^ $(LIBRARY_LIBS) $(LIBRARY_LUA) -o $@

$(PRELOAD): $(PRELOAD_OBJECTS)
	@mkdir -p $(@D)
	@echo "  LD  $@"
	@$(LINK) $(LIBRARY_LDFLAGS) $^ -ldl -o $@

# Its inner names must not clash with the host's, so they are made local to one object, as macOS's linker does unasked.
# Joining objects would scramble the unwind tables of Windows, so there the names get a prefix.
$(ARCHIVE): $(filter-out $(COMMAND_OBJECTS),$(OBJECTS))
	@mkdir -p $(@D) && rm -f $@
	@echo "  AR  $@"
ifeq ($(SYSTEM),windows)
	@$(AR) qc $@ $^
	@$(OBJCOPY:objcopy=nm) --extern-only --defined-only $@ | \
	  awk 'NF == 3 && $$3 !~ /^(lprof|luaopen)_/ { print $$3, "lprof_internal_" $$3 }' | sort -u > $(LUA_BUILD)/names
	@$(OBJCOPY) --redefine-syms=$(LUA_BUILD)/names $@
else
	@$(LINK_INTO_ONE) $^ -o $(LUA_BUILD)/lprof.o
	@$(if $(call defines,__APPLE__),,$(OBJCOPY) --localize-hidden $(LUA_BUILD)/lprof.o)
	@$(AR) rcs $@ $(LUA_BUILD)/lprof.o
endif

$(HEADER): embed/lprof.h
	@install -D -m 644 $< $@

$(SHARE)/lprof/cli/%.lua: cli/%.lua
	@install -D -m 644 $< $@

$(SHARE)/lprof/%.lua: agent/%.lua
	@install -D -m 644 $< $@

$(MODULES:%=$(SHARE)/%.lua): $(LOADERS)
	@install -D -m 644 $(basename $(@F))/$(@F) $@

for_sed = $(subst |,\|,$(subst &,\&,$(1)))

# $(call write_command,file,luadir,libdir): Windows also needs a batch file, which finds the interpreter on PATH.
write_command = sed -e '1s|@LUA@|$(LUA_COMMAND)|' -e "s|@LUADIR@|$(call for_sed,$(2))|" \
  -e "s|@LIBDIR@|$(call for_sed,$(3))|" cli/lprof.in > "$(1)" && chmod 755 "$(1)" \
  $(if $(PROGRAM_SUFFIX),&& printf '@"%s" "%%~dpn0" %%*\r\n' "$(notdir $(LUA_COMMAND))" > "$(1).cmd")

# $(call write_pkgconfig,where,prefix,name)
write_pkgconfig = sed -e "s|@PREFIX@|$(subst $() ,\\\\ ,$(call for_sed,$(2)))|" -e 's|@VERSION@|$(VERSION)|' \
  -e 's|@NAME@|$(3)|' -e 's|@LUA_VERSION@|$(LUA_VERSION)|' -e 's|@LIBS@|$(LIBRARY_LIBS)|' \
  embed/lprof.pc.in > "$(1)/lib/pkgconfig/$(3).pc"

# The installed plain names stay with the version that has them. An older lprof.pc names none, and is for 5.4.
INSTALLED_PKGCONFIG = $(DESTDIR)$(EMBEDDIR)/lib/pkgconfig/lprof.pc
PLAIN_VERSION = $(shell test ! -f "$(INSTALLED_PKGCONFIG)" || \
  sed -n 's/^lua_version=//p' "$(INSTALLED_PKGCONFIG)" | grep . || echo 5.4)
with_plain_names = $(if $(filter-out $(LUA_VERSION),$(PLAIN_VERSION)),,$(1))

install: one install-modules
	install -m 644 $(HEADER) "$(DESTDIR)$(EMBEDDIR)/include"
	install -m 644 types/*.lua "$(DESTDIR)$(TYPESDIR)"
	$(call with_plain_names,ln -sf $(notdir $(ARCHIVE)) "$(DESTDIR)$(EMBEDDIR)/lib/liblprof.a")
	@$(call with_plain_names,$(call write_pkgconfig,$(DESTDIR)$(EMBEDDIR),$(EMBEDDIR),lprof))
	@$(call with_plain_names,$(call write_command,$(DESTDIR)$(BINDIR)/lprof,$(LUADIR),$(LIBDIR)))
	+@$(call for_other_versions,install-modules)

install-modules: modules
	install -d "$(DESTDIR)$(BINDIR)" "$(DESTDIR)$(LIBDIR)/lprof" "$(DESTDIR)$(LUADIR)/lprof/cli" \
	  "$(DESTDIR)$(TYPESDIR)" "$(DESTDIR)$(EMBEDDIR)/include" "$(DESTDIR)$(EMBEDDIR)/lib/pkgconfig"
	install -m 755 $(LIBRARY) "$(DESTDIR)$(LIBDIR)"
	$(call on_linux,install -m 755 $(PRELOAD) "$(DESTDIR)$(LIBDIR)/lprof")
	install -m 644 $(SCRIPTS) "$(DESTDIR)$(LUADIR)/lprof/cli"
	install -m 644 $(HELPERS) "$(DESTDIR)$(LUADIR)/lprof"
	install -m 644 $(LOADERS) "$(DESTDIR)$(LUADIR)"
	install -m 644 $(ARCHIVE) "$(DESTDIR)$(EMBEDDIR)/lib"
	@$(call write_pkgconfig,$(DESTDIR)$(EMBEDDIR),$(EMBEDDIR),lprof$(LUA_VERSION))
	@$(call write_command,$(DESTDIR)$(BINDIR)/lprof$(LUA_VERSION),$(LUADIR),$(LIBDIR))

# The header and the types go with the last version.
uninstall: uninstall-modules
	$(call with_plain_names,rm -f "$(DESTDIR)$(BINDIR)/lprof" "$(DESTDIR)$(BINDIR)/lprof.cmd" \
	  "$(DESTDIR)$(EMBEDDIR)/lib/liblprof.a" "$(INSTALLED_PKGCONFIG)")
	+@$(call for_other_versions,uninstall-modules)
	ls "$(DESTDIR)$(EMBEDDIR)"/lib/liblprof*.a >/dev/null 2>&1 || rm -f "$(DESTDIR)$(EMBEDDIR)/include/lprof.h" \
	  $(foreach file,$(notdir $(wildcard types/*.lua)),"$(DESTDIR)$(TYPESDIR)/$(file)")

uninstall-modules:
	rm -rf "$(DESTDIR)$(BINDIR)/lprof$(LUA_VERSION)" "$(DESTDIR)$(BINDIR)/lprof$(LUA_VERSION).cmd" \
	  "$(DESTDIR)$(LIBDIR)/$(notdir $(LIBRARY))" "$(DESTDIR)$(LIBDIR)/lprof" "$(DESTDIR)$(LUADIR)/lprof"
	rm -f $(MODULES:%="$(DESTDIR)$(LUADIR)/%.lua") "$(DESTDIR)$(EMBEDDIR)/lib/$(notdir $(ARCHIVE))" \
	  "$(DESTDIR)$(EMBEDDIR)/lib/pkgconfig/lprof$(LUA_VERSION).pc"

PACKED := Makefile CMakeLists.txt cmake $(addprefix scripts/,develop.mk targets.mk find-lua.sh host-facts.sh) LICENSE rockspec core agent attach cli embed types $(MODULES) \
  $(wildcard README.md docs examples viewer)
ROCK := $(BUILD)/$(notdir $(ROCKSPEC:.rockspec=.src.rock))

# A source rock is a zip of the rockspec and its archive. `luarocks pack` would need a URL to fetch.
rock:
	@mkdir -p $(BUILD)
	@tar -czf $(BUILD)/lprof-$(VERSION).tar.gz --transform 's|^|lprof-$(VERSION)/|' \
	  --owner=0 --group=0 $(PACKED)
	@rm -f $(ROCK)
	@zip -qj $(ROCK) $(ROCKSPEC) $(BUILD)/lprof-$(VERSION).tar.gz
	@echo "Wrote $(ROCK)"

rockspec:
	@mkdir -p $(BUILD)
	@sed 's|^source = .*|source = { url = "git+file://$(call for_sed,$(CURDIR))" }|' $(ROCKSPEC) \
	  > $(BUILD)/$(notdir $(ROCKSPEC))
	@echo "Wrote $(BUILD)/$(notdir $(ROCKSPEC))"

clean:
	rm -rf $(BUILD)

include scripts/develop.mk
-include $(patsubst %.o,%.d,$(COMMON_OBJECTS) $(LUA_OBJECTS) $(PRELOAD_OBJECTS))
