# make            builds into build/, laid out like an installed tree
# make install    honours PREFIX and DESTDIR
# make demo, make test, make bench, make lint, make rock

VERSION := 0.1.0

# `lua` may be 5.1.
LUA ?= $(if $(shell command -v lua5.4),lua5.4,lua)
LUA_PREFIX := $(dir $(shell command -v $(LUA)))..
LUA_INCDIR ?= $(patsubst %/lua.h,%,$(firstword $(wildcard $(addsuffix /lua.h,\
  $(LUA_PREFIX)/include/lua5.4 $(LUA_PREFIX)/include/lua54 $(LUA_PREFIX)/include \
  /usr/include/lua5.4 /usr/local/include /usr/include))))

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib/lua/5.4
LUADIR ?= $(PREFIX)/share/lua/5.4
BUILD ?= build

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes \
  -Wno-missing-field-initializers $(if $(WERROR),-Werror)
PROJECT_CFLAGS = -std=c11 -D_GNU_SOURCE -DLPROF_VERSION='"$(VERSION)"' -I. \
  $(addprefix -isystem ,$(LUA_INCDIR)) $(WARNINGS)

# nodelete: the signal handler and the exit handler must outlive any Lua state.
# now: resolving a symbol inside the signal handler would take the loader's lock.
LIBRARY_LDFLAGS := -shared -pthread -Wl,-z,nodelete -Wl,-z,now
LIBRARY_LIBS := -lz -lrt -ldl

SOURCES := $(wildcard core/*/*.c lprof/*.c cli/*.c)
OBJECTS := $(SOURCES:%.c=$(BUILD)/obj/%.o)
LIBRARY := $(BUILD)/lib/lua/5.4/lprof.so
COMMAND := $(BUILD)/bin/lprof
SCRIPTS := $(patsubst cli/%,$(BUILD)/share/lua/5.4/lprof/cli/%,$(wildcard cli/*.lua))

.PHONY: all install uninstall clean FORCE
all: $(LIBRARY) $(COMMAND) $(SCRIPTS)

# Rewritten only when its text changes, so that other settings cause a rebuild.
$(BUILD)/settings: FORCE
	@test -n "$(LUA_INCDIR)" || { echo "The Lua 5.4 headers are missing: install them" \
	  "(liblua5.4-dev on Debian), or set LUA_INCDIR." >&2; exit 1; }
	@mkdir -p $(@D)
	@echo '$(CC) $(PROJECT_CFLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS)' > $@.new
	@cmp -s $@.new $@ && rm $@.new || mv $@.new $@

$(BUILD)/obj/%.o: %.c $(BUILD)/settings
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(CC) $(PROJECT_CFLAGS) -fPIC -fvisibility=hidden -MMD -MP $(CPPFLAGS) $(CFLAGS) -c $< -o $@

$(LIBRARY): $(OBJECTS)
	@mkdir -p $(@D)
	@echo "  LD  $@"
	@$(CC) $(CFLAGS) $(LIBRARY_LDFLAGS) $(LDFLAGS) $^ $(LIBRARY_LIBS) -o $@

$(BUILD)/share/lua/5.4/lprof/cli/%.lua: cli/%.lua
	@mkdir -p $(@D)
	@cp $< $@

# $(call write_command,file,luadir,libdir)
write_command = sed -e '1s|lua5.4|$(LUA)|' -e "s|@LUADIR@|$(2)|" -e "s|@LIBDIR@|$(3)|" \
  cli/lprof.in > "$(1)" && chmod 755 "$(1)"

$(COMMAND): FORCE
	@mkdir -p $(@D)
	@$(call write_command,$@,$(abspath $(BUILD))/share/lua/5.4,$(abspath $(BUILD))/lib/lua/5.4)

install: all
	install -d "$(DESTDIR)$(BINDIR)" "$(DESTDIR)$(LIBDIR)" "$(DESTDIR)$(LUADIR)/lprof/cli"
	install -m 755 $(LIBRARY) "$(DESTDIR)$(LIBDIR)"
	install -m 644 $(SCRIPTS) "$(DESTDIR)$(LUADIR)/lprof/cli"
	@$(call write_command,$(DESTDIR)$(BINDIR)/lprof,$(LUADIR),$(LIBDIR))

uninstall:
	rm -rf "$(DESTDIR)$(BINDIR)/lprof" "$(DESTDIR)$(LIBDIR)/lprof.so" "$(DESTDIR)$(LUADIR)/lprof"

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d)
