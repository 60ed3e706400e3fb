# make            builds into BUILD (build/), laid out like an installed tree
# make install    honours PREFIX and DESTDIR; so does make uninstall
# make demo       profiles examples/routes.lua
# make test       takes LUA=interpreter, SPEC=file, SANITIZE=1 and BUSTED_FLAGS=options
# make bench      takes SUITE=name and ROUNDS=count
# make fuzz       takes SECONDS=count
# make lint       checks, JOBS=count files at a time; make format applies the formatters
# make rock       packs a source rock; make rockspec writes one that installs from this git checkout
#
# demo, test, bench, fuzz, lint and format install the Debian or Ubuntu packages that they lack.

ROCKSPEC := $(wildcard rockspec/lprof-*.rockspec)
VERSION := $(word 2,$(subst -, ,$(ROCKSPEC)))

# `lua` may be 5.1, and so may the first lua.h on the path.
LUA ?= $(if $(shell command -v lua5.4),lua5.4,lua)
LUA_COMMAND := $(if $(findstring /,$(LUA)),$(abspath $(LUA)),$(LUA))
LUA_PREFIX := $(dir $(shell command -v $(LUA_COMMAND)))..
ifndef LUA_INCDIR
LUA_INCDIR := $(patsubst %/lua.h,%,$(firstword $(shell grep -ls 'LUA_VERSION_NUM.*504' \
  $(addsuffix /lua.h,$(LUA_PREFIX)/include/lua5.4 $(LUA_PREFIX)/include/lua54 \
  $(LUA_PREFIX)/include /usr/include/lua5.4 /usr/local/include /usr/include))))
endif

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib/lua/5.4
LUADIR ?= $(PREFIX)/share/lua/5.4
TYPESDIR ?= $(PREFIX)/share/lprof/types
EMBEDDIR ?= $(PREFIX)
BUILD ?= build
OBJCOPY ?= objcopy

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes \
  -Wno-missing-field-initializers $(if $(WERROR),-Werror)
SANITIZERS := $(if $(filter 1,$(SANITIZE)),\
  -fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
PROJECT_CFLAGS = -std=c11 -D_GNU_SOURCE -DLPROF_VERSION='"$(VERSION)"' -I. $(SYSTEM_FOLDERS:%=-I%) \
  $(addprefix -isystem ,$(LUA_INCDIR)) $(WARNINGS)
COMPILE = $(CC) $(PROJECT_CFLAGS) -MMD -MP $(SANITIZERS) $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) $(SANITIZERS) $(CFLAGS) $(LDFLAGS)

# no-plt, now: resolving a symbol inside the signal handler would take the loader's lock. The first
# holds however a host links liblprof.a.
# nodelete: the signal handler and the exit handler must outlive any Lua state.
OBJECT_CFLAGS := -fPIC -fvisibility=hidden -fno-plt
LIBRARY_LDFLAGS := -shared -pthread -Wl,-z,nodelete -Wl,-z,now
LIBRARY_LIBS := -lz -lm -lrt -ldl

MODULES := lprof lheap lalloc
SYSTEM_FOLDERS := core/os/linux core/os/cpu/x86_64
FOLDERS := $(addprefix core/,base format profile profile/export vm vm/probe binding) $(SYSTEM_FOLDERS) \
  $(wildcard core/runtime/*) $(MODULES) $(addprefix lheap/,model analysis export capture) embed agent
SOURCES := $(wildcard $(FOLDERS:=/*.c))
OBJECTS := $(SOURCES:%.c=$(BUILD)/obj/%.o)
LIBRARY := $(BUILD)/lib/lua/5.4/lprof.so
ARCHIVE := $(BUILD)/lib/liblprof.a
HEADER := $(BUILD)/include/lprof.h
PKGCONFIG := $(BUILD)/lib/pkgconfig/lprof.pc
COMMAND := $(BUILD)/bin/lprof
HELPERS := agent/auto.lua agent/busted.lua
BUILT_HELPERS := $(HELPERS:agent/%=$(BUILD)/share/lua/5.4/lprof/%)
SCRIPTS := $(patsubst cli/%,$(BUILD)/share/lua/5.4/lprof/cli/%,$(wildcard cli/*.lua))
LOADERS := $(wildcard $(foreach module,$(MODULES),$(module)/$(module).lua))
BUILT_LOADERS := $(addprefix $(BUILD)/share/lua/5.4/,$(notdir $(LOADERS)))

.PHONY: all install uninstall rock rockspec clean FORCE
all: $(LIBRARY) $(ARCHIVE) $(HEADER) $(PKGCONFIG) $(COMMAND) $(SCRIPTS) $(BUILT_HELPERS) $(BUILT_LOADERS)

# Rewritten only when its text changes, so that other settings cause a rebuild.
$(BUILD)/settings: FORCE
	@test -n "$(LUA_INCDIR)" || { echo "The Lua 5.4 headers are missing: install them" \
	  "(liblua5.4-dev on Debian), or set LUA_INCDIR." >&2; exit 1; }
	@mkdir -p $(@D)
	@echo '$(COMPILE) $(OBJECT_CFLAGS) $(LDFLAGS)' > $@.new
	@cmp -s $@.new $@ && rm $@.new || mv $@.new $@

$(BUILD)/obj/%.o: %.c $(BUILD)/settings
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(COMPILE) $(OBJECT_CFLAGS) -c $< -o $@

# The assembler includes these, which the compiler's list of dependencies leaves out.
$(BUILD)/obj/core/format/html_page.o: $(wildcard viewer/*)

$(LIBRARY): $(OBJECTS)
	@mkdir -p $(@D)
	@echo "  LD  $@"
	@$(LINK) $(LIBRARY_LDFLAGS) $^ $(LIBRARY_LIBS) -o $@

# One object, so that its inner names can be made local and cannot clash with the host's.
$(ARCHIVE): $(filter-out $(BUILD)/obj/agent/%,$(OBJECTS))
	@mkdir -p $(@D)
	@echo "  AR  $@"
	@$(CC) -r -nostdlib $(CFLAGS) $(if $(findstring -flto,$(CFLAGS)),-flinker-output=nolto-rel) $^ -o $(BUILD)/obj/lprof.o
	@$(OBJCOPY) --localize-hidden $(BUILD)/obj/lprof.o
	@rm -f $@ && $(AR) rcs $@ $(BUILD)/obj/lprof.o

$(HEADER): embed/lprof.h
	@mkdir -p $(@D)
	@cp $< $@

$(BUILD)/share/lua/5.4/lprof/cli/%.lua: cli/%.lua
	@mkdir -p $(@D)
	@cp $< $@

$(BUILT_HELPERS): $(BUILD)/share/lua/5.4/lprof/%: agent/%
	@mkdir -p $(@D)
	@cp $< $@

$(BUILT_LOADERS): $(LOADERS)
	@mkdir -p $(@D)
	@cp $(basename $(@F))/$(@F) $@

for_sed = $(subst |,\|,$(subst &,\&,$(1)))

# $(call write_command,file,luadir,libdir)
write_command = sed -e '1s|lua5.4|$(LUA_COMMAND)|' -e "s|@LUADIR@|$(call for_sed,$(2))|" \
  -e "s|@LIBDIR@|$(call for_sed,$(3))|" cli/lprof.in > "$(1)" && chmod 755 "$(1)"

# $(call write_pkgconfig,file,prefix)
write_pkgconfig = sed -e "s|@PREFIX@|$(subst $() ,\\\\ ,$(call for_sed,$(2)))|" -e 's|@VERSION@|$(VERSION)|' \
  -e 's|@LIBS@|$(LIBRARY_LIBS)|' embed/lprof.pc.in > "$(1)"

$(PKGCONFIG): FORCE
	@mkdir -p $(@D)
	@$(call write_pkgconfig,$@,$(abspath $(BUILD)))

$(COMMAND): FORCE
	@mkdir -p $(@D)
	@$(call write_command,$@,$(abspath $(BUILD))/share/lua/5.4,$(abspath $(BUILD))/lib/lua/5.4)

install: all
	install -d "$(DESTDIR)$(BINDIR)" "$(DESTDIR)$(LIBDIR)" "$(DESTDIR)$(LUADIR)/lprof/cli" \
	  "$(DESTDIR)$(TYPESDIR)" "$(DESTDIR)$(EMBEDDIR)/include" "$(DESTDIR)$(EMBEDDIR)/lib/pkgconfig"
	install -m 755 $(LIBRARY) "$(DESTDIR)$(LIBDIR)"
	install -m 644 $(SCRIPTS) "$(DESTDIR)$(LUADIR)/lprof/cli"
	install -m 644 $(HELPERS) "$(DESTDIR)$(LUADIR)/lprof"
	install -m 644 $(LOADERS) "$(DESTDIR)$(LUADIR)"
	install -m 644 $(HEADER) "$(DESTDIR)$(EMBEDDIR)/include"
	install -m 644 $(ARCHIVE) "$(DESTDIR)$(EMBEDDIR)/lib"
	@$(call write_pkgconfig,$(DESTDIR)$(EMBEDDIR)/lib/pkgconfig/lprof.pc,$(EMBEDDIR))
	install -m 644 types/*.lua "$(DESTDIR)$(TYPESDIR)"
	@$(call write_command,$(DESTDIR)$(BINDIR)/lprof,$(LUADIR),$(LIBDIR))

uninstall:
	rm -rf "$(DESTDIR)$(BINDIR)/lprof" "$(DESTDIR)$(LIBDIR)/lprof.so" "$(DESTDIR)$(LUADIR)/lprof"
	rm -f $(foreach file,include/lprof.h lib/liblprof.a lib/pkgconfig/lprof.pc,"$(DESTDIR)$(EMBEDDIR)/$(file)")
	rm -f $(foreach file,$(notdir $(LOADERS)),"$(DESTDIR)$(LUADIR)/$(file)") \
	  $(foreach file,$(notdir $(wildcard types/*.lua)),"$(DESTDIR)$(TYPESDIR)/$(file)")

PACKED := Makefile scripts/develop.mk LICENSE rockspec core agent cli embed types $(MODULES) \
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
-include $(OBJECTS:.o=.d)
