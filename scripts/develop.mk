# The Makefile's targets for trying lprof and working on it.

.PHONY: demo test bench fuzz lint format run-demo run-test run-bench run-fuzz run-lint run-format

# make looks for Lua and its headers as it starts, so it has to start again after the set-up.
demo test bench fuzz lint format:
	@scripts/setup.sh $@
	@$(MAKE) --no-print-directory run-$@

WITH_LUA = LUA="$(LUA_COMMAND)" BUILD="$(abspath $(BUILD))" scripts/with-lua.sh

run-demo: all
	@echo "$(COMMAND) run examples/routes.lua"
	@$(WITH_LUA) $(COMMAND) run examples/routes.lua

SPEC_MODULES := $(patsubst spec/support/%.c,$(BUILD)/spec/%.so,$(wildcard spec/support/*.c))
HOSTS := $(patsubst spec/hosts/%.c,$(BUILD)/spec/%,$(wildcard spec/hosts/*.c))
HOST_OBJECTS := $(HOSTS:$(BUILD)/spec/%=$(BUILD)/obj/spec/hosts/%.o)

$(SPEC_MODULES): $(BUILD)/spec/%.so: spec/support/%.c $(BUILD)/settings
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(COMPILE) -fPIC -shared -pthread $(LDFLAGS) $< -o $@

# Hosts embed Debian's Lua, whichever interpreter is under test.
$(HOST_OBJECTS): private override LUA_INCDIR := /usr/include/lua5.4
$(HOST_OBJECTS): $(BUILD)/obj/%.o: %.c $(BUILD)/settings
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(COMPILE) -Iembed -pthread -c $< -o $@

$(HOSTS): $(BUILD)/spec/%: $(BUILD)/obj/spec/hosts/%.o
	@mkdir -p $(@D)
	@$(LINK) -pthread $< $(HOST_LIBS) -llua5.4 -lm -ldl -o $@

$(HOSTS:=-cxx): $(BUILD)/spec/%-cxx: $(BUILD)/obj/spec/hosts/%.o
	@mkdir -p $(@D)
	@$(LINK) -pthread $< -llua5.4-c++ -lm -ldl -o $@

# This host has the modules built in, so that it can fail their calls.
FAULTY_CALLS := malloc calloc realloc mmap mremap munmap write
$(BUILD)/spec/faulty: $(OBJECTS)
$(BUILD)/spec/faulty: HOST_LIBS = $(OBJECTS) $(LIBRARY_LIBS) $(FAULTY_CALLS:%=-Wl,--wrap=%)

LINKING_HOSTS := $(addprefix $(BUILD)/spec/,workers embedded crowd reasons rivals)
$(LINKING_HOSTS): $(ARCHIVE)
$(LINKING_HOSTS): HOST_LIBS = $(ARCHIVE) $(LIBRARY_LIBS)

run-test: all $(SPEC_MODULES) $(HOSTS) $(BUILD)/spec/engine-cxx
	@CC="$(CC)" $(WITH_LUA) scripts/test.sh $(BUSTED_FLAGS) $(SPEC)

SUITE ?= $(filter-out run soak,$(basename $(notdir $(wildcard bench/*.lua))))
PROBES := $(BUILD)/bench/probes.so

$(PROBES): bench/harness/probes.c $(BUILD)/obj/core/os/linux/perf.o
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(COMPILE) -fPIC -shared $(LDFLAGS) $< $(filter %.o,$^) -lrt -o $@

run-bench: all $(PROBES)
	@ROUNDS="$(ROUNDS)" $(WITH_LUA) $(LUA_COMMAND) bench/run.lua $(SUITE)

SECONDS ?= 600
FUZZING := $(BUILD)/fuzz

$(BUILD)/fuzzer: spec/fuzz/load.c $(OBJECTS)
	@echo "  LD  $@"
	@$(COMPILE) -fsanitize=fuzzer $^ $(LIBRARY_LIBS) -llua5.4 -o $@

run-fuzz: all
	@$(MAKE) --no-print-directory CC=clang SANITIZE=1 CFLAGS="-O1 -g1 -fsanitize=fuzzer-no-link" \
	  BUILD=$(FUZZING) $(FUZZING)/fuzzer
	@mkdir -p $(FUZZING)/inputs
	@$(WITH_LUA) $(LUA_COMMAND) spec/fuzz/seed.lua $(FUZZING)/inputs
	$(FUZZING)/fuzzer -max_total_time=$(SECONDS) -rss_limit_mb=1024 -malloc_limit_mb=64 -timeout=20 \
	  -artifact_prefix=$(FUZZING)/ -verbosity=0 -print_final_stats=1 $(FUZZING)/inputs

run-lint: $(LIBRARY)
	@BUILD="$(abspath $(BUILD))" scripts/lint/check.sh $(LIBRARY) $(PROJECT_CFLAGS) -Iembed

run-format:
	@scripts/lint/format.sh

-include $(SPEC_MODULES:.so=.d) $(HOST_OBJECTS:.o=.d) $(PROBES:.so=.d)
