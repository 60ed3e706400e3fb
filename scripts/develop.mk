# The Makefile's targets for trying lprof and working on it.

WITH_SETUP := demo test matrix prosody bench fuzz lint format
.PHONY: $(WITH_SETUP) $(WITH_SETUP:%=run-%)

# Another system's Lua is set up already. It borrows the modules of this machine's.
SETUP_LUA = $(if $(IS_CROSS),LUA_VERSION=5.4,LUA_VERSION="$(LUA_VERSION)" LUA="$(LUA)" LUA_INCDIR="$(LUA_INCDIR)")

# make looks for Lua and its headers as it starts, so it has to start again after the set-up.
$(WITH_SETUP):
	@$(SETUP_LUA) BUILD="$(abspath $(BUILD))" scripts/setup.sh $(if $(TARGET),$(@:test=targets),$@)
	@$(MAKE) --no-print-directory run-$@

# The Lua that the specs' hosts embed: the library beside the headers, or else Debian's.
LUA_BESIDE := $(abspath $(LUA_HEADERS)/../lib)
LUA_LIBS ?= $(if $(wildcard $(LUA_BESIDE)/liblua.so),-L$(LUA_BESIDE) -Xlinker -rpath=$(LUA_BESIDE) -llua,-llua$(LUA_VERSION))

WITH_LUA = LUA="$(LUA_COMMAND)" LUA_VERSION=$(LUA_VERSION) LUA_HEADERS="$(LUA_HEADERS)" LUA_LIBS="$(LUA_LIBS)" \
  BUILD="$(abspath $(BUILD))" scripts/with-lua.sh

run-demo: one
	@echo "$(COMMAND) run examples/routes.lua"
	@$(WITH_LUA) $(if $(IS_CROSS),$(LUA_COMMAND)) $(COMMAND) run examples/routes.lua

SPEC_BUILD := $(BUILD)/spec/$(LUA_VERSION)
SPEC_MODULES := $(patsubst spec/support/%.c,$(SPEC_BUILD)/%.so,$(wildcard spec/support/*.c))
HOSTS := $(patsubst spec/hosts/%.c,$(SPEC_BUILD)/%,$(wildcard spec/hosts/*.c))
HOST_OBJECTS := $(HOSTS:$(SPEC_BUILD)/%=$(LUA_BUILD)/spec/hosts/%.o)

$(SPEC_MODULES): $(SPEC_BUILD)/%.so: spec/support/%.c $(LUA_BUILD)/settings
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(COMPILE) -fPIC -shared -pthread $(LDFLAGS) $< -o $@

$(HOST_OBJECTS): $(LUA_BUILD)/%.o: %.c $(LUA_BUILD)/settings
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(COMPILE) -Iembed -pthread -c $< -o $@

$(HOSTS): $(SPEC_BUILD)/%: $(LUA_BUILD)/spec/hosts/%.o
	@mkdir -p $(@D)
	@$(LINK) -pthread $< $(HOST_LIBS) $(LUA_LIBS) -lm -ldl -o $@

# Only Debian has Lua built as C++, and not 5.5.
CXX_HOSTS := $(if $(filter -llua5%,$(LUA_LIBS)),$(SPEC_BUILD)/engine-cxx)
$(HOSTS:=-cxx): $(SPEC_BUILD)/%-cxx: $(LUA_BUILD)/spec/hosts/%.o
	@mkdir -p $(@D)
	@$(LINK) -pthread $< $(LUA_LIBS)-c++ -lm -ldl -o $@

# A host that knows nothing of lprof, in its other forms. Only Debian has a static Lua.
UNAWARE_HOSTS := $(SPEC_BUILD)/unaware.plugin $(if $(filter -llua5%,$(LUA_LIBS)),$(SPEC_BUILD)/unaware-static)
$(SPEC_BUILD)/unaware-static: $(LUA_BUILD)/spec/hosts/unaware.o
	@$(LINK) -s -pthread $< -Wl,-Bstatic $(LUA_LIBS) -Wl,-Bdynamic -lm -ldl -o $@

$(SPEC_BUILD)/unaware.plugin: spec/hosts/unaware.c $(LUA_BUILD)/settings
	@mkdir -p $(@D)
	@$(COMPILE) -MF /dev/null -fPIC -shared -pthread $(LDFLAGS) $< $(LUA_LIBS) -o $@

$(SPEC_BUILD)/plugins: override LUA_LIBS =

# The modules with calls that can be made to fail: built into a host, and as a library for any program.
FAULTY_CALLS := malloc calloc realloc strdup strndup asprintf vasprintf mmap mremap munmap fork write
FAULTS_OBJECT := $(LUA_BUILD)/spec/faults/faults.o
FAULTY_LIBS = $(OBJECTS) $(FAULTS_OBJECT) $(LIBRARY_LIBS) $(FAULTY_CALLS:%=-Wl,--wrap=%)
FAULTY_LIBRARY := $(SPEC_BUILD)/faulty-library/lprof.so

$(FAULTS_OBJECT): spec/faults/faults.c spec/faults/faults.h $(LUA_BUILD)/settings
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(COMPILE) -fPIC -c $< -o $@

$(SPEC_BUILD)/faulty: $(OBJECTS) $(FAULTS_OBJECT)
$(SPEC_BUILD)/faulty: HOST_LIBS = $(FAULTY_LIBS)

$(FAULTY_LIBRARY): $(OBJECTS) $(FAULTS_OBJECT)
	@mkdir -p $(@D)
	@$(LINK) $(LIBRARY_LDFLAGS) $(FAULTY_LIBS) -o $@

LINKING_HOSTS := $(addprefix $(SPEC_BUILD)/,workers embedded crowd reasons rivals)
$(LINKING_HOSTS): $(ARCHIVE)
$(LINKING_HOSTS): HOST_LIBS = $(ARCHIVE) $(LIBRARY_LIBS)

# The check at load, with variables for its facts. Wrong ones overflow and shift by any count, which UBSan must allow.
WRONG_FACTS := $(SPEC_BUILD)/wrong_facts
VM_SOURCES := $(wildcard $(addsuffix /*.c,$(VERSION_FOLDER) core/vm core/vm/layout core/vm/probe))
$(WRONG_FACTS): spec/facts/wrong_facts.c $(VM_SOURCES:%.c=$(LUA_BUILD)/%.o) $(filter $(COMMON_BUILD)/core/base/% %/pages.o %/thread.o %/own_frames.o,$(OBJECTS))
	@mkdir -p $(@D)
	@echo "  LD  $@"
	@$(COMPILE) -O0 -w -fno-sanitize=shift,signed-integer-overflow -MF /dev/null -DLPROF_VARIABLE_FACTS $< $(VM_SOURCES) \
	  $(filter $(COMMON_BUILD)/%,$^) -Wl,--wrap=facts_choose $(LDFLAGS) $(LIBRARY_LIBS) $(LUA_LIBS) -o $@

.PHONY: spec-programs
spec-programs: one $(SPEC_MODULES) $(HOSTS) $(CXX_HOSTS) $(UNAWARE_HOSTS) $(FAULTY_LIBRARY) $(WRONG_FACTS)

# What spec/targets runs on a TARGET. For another system, the host has its Lua linked in.
PORTABLE_OBJECTS := $(addprefix $(LUA_BUILD)/spec/targets/support/,portable.o host.o)
PORTABLE_MODULE := $(SPEC_BUILD)/portable.$(or $(MODULE_SUFFIX),so)
PORTABLE_HOST := $(SPEC_BUILD)/portable-host$(PROGRAM_SUFFIX)

$(PORTABLE_OBJECTS): $(LUA_BUILD)/%.o: %.c $(LUA_BUILD)/settings
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(COMPILE) -Iembed -fPIC -c $< -o $@

$(PORTABLE_MODULE): $(firstword $(PORTABLE_OBJECTS))
	@mkdir -p $(@D)
	@$(LINK) -shared $< $(if $(filter windows,$(SYSTEM)),$(LUA_LIBS)) -o $@

$(PORTABLE_HOST): $(PORTABLE_OBJECTS) $(ARCHIVE)
	@mkdir -p $(@D)
	@$(LINK) $^ $(if $(IS_CROSS),$(CROSS_LUA)/lib/static/liblua.a,$(LUA_LIBS)) $(LIBRARY_LIBS) \
	  $(if $(filter windows,$(SYSTEM)),-static-libgcc,-pthread -lm) -o $@

.PHONY: target-programs
target-programs: one $(PORTABLE_MODULE) $(PORTABLE_HOST)

IN_PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

ifeq ($(TARGET),)
run-test:
	@$(MAKE) --no-print-directory $(IN_PARALLEL) spec-programs
	@CC="$(CC)" $(WITH_LUA) scripts/test.sh $(BUSTED_FLAGS) $(SPEC)
else
run-test:
	@$(MAKE) --no-print-directory $(IN_PARALLEL) target-programs
	@TARGET=$(TARGET) TARGET_BUILD="$(abspath $(BUILD))" TARGET_VERSION=$(LUA_VERSION) TARGET_LUA="$(LUA_COMMAND)" \
	  TARGET_RUN="$(if $(IS_CROSS),$(TARGET_RUN))" TARGET_HOST="$(abspath $(PORTABLE_HOST))" TARGET_LIBRARY="$(abspath $(LIBRARY))" \
	  scripts/targets/test.sh $(BUSTED_FLAGS) $(SPEC)
ifeq ($(TARGET)$(SPEC),posix)
	@$(MAKE) --no-print-directory $(IN_PARALLEL) spec-programs
	@CC="$(CC)" $(WITH_LUA) scripts/test.sh $(PORTABLE_SPECS:%=spec/%_spec.lua)
	@CC="$(CC)" $(WITH_LUA) scripts/test.sh --tags=portable $(shell grep -l '#portable' spec/*_spec.lua)
	@scripts/targets/macos.sh "$(abspath $(BUILD))" $(LUA_VERSION) "$(LUA_HEADERS)"
endif
endif

# Those of the ordinary specs that need nothing that posix lacks. In other files, a tag marks single ones.
PORTABLE_SPECS := alloc c_api calls collection diff dump events_file explore label_reports labelling labels leaks \
  long_names names profile snapshot suspended verdict versions zones

run-matrix: one $(SPEC_MODULES)
	@CC="$(CC)" $(WITH_LUA) scripts/test.sh $(BUSTED_FLAGS) spec/matrix/builds_spec.lua

run-prosody: one $(SPEC_MODULES)
	@CC="$(CC)" $(WITH_LUA) scripts/test.sh $(BUSTED_FLAGS) spec/prosody/prosody_spec.lua

SEED ?= 1
PLANTED := $(BUILD)/planted

.PHONY: planted
planted: one
	@rm -rf $(PLANTED) && mkdir -p $(PLANTED)
	@$(foreach run,planted quiet,$(WITH_LUA) $(LUA_COMMAND) spec/support/planted/replay.lua $(SEED) $(run) $(PLANTED) &&) true
	@echo "The snapshots are in $(PLANTED)."

SUITE ?= $(filter-out run soak,$(basename $(notdir $(wildcard bench/*.lua))))
PROBES := $(BUILD)/bench/$(LUA_VERSION)/probes.so

$(PROBES): bench/harness/probes.c $(COMMON_BUILD)/core/os/linux/perf.o
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(COMPILE) -fPIC -shared $(LDFLAGS) $< $(filter %.o,$^) -lrt -o $@

LABEL_PROBES := $(dir $(PROBES))label_probes.so

$(LABEL_PROBES): bench/harness/label_probes.c embed/lprof.h $(LIBRARY)
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(COMPILE) -fPIC -shared $(LDFLAGS) $< $(abspath $(LIBRARY)) -o $@

# The library again, with an allocator hook that does not track the peak.
WITHOUT_PEAK := $(dir $(PROBES))without_peak.so

$(WITHOUT_PEAK): lalloc/hook.c $(OBJECTS)
	@mkdir -p $(@D)
	@echo "  LD  $@"
	@$(COMPILE) $(OBJECT_CFLAGS) -DLPROF_TRACKS_PEAK=false -c $< -o $(@:.so=.o)
	@$(LINK) $(LIBRARY_LDFLAGS) $(OBJECTS:%/lalloc/hook.o=$(@:.so=.o)) $(LIBRARY_LIBS) -o $@

run-bench: one $(PROBES) $(LABEL_PROBES) $(WITHOUT_PEAK)
	@ROUNDS="$(ROUNDS)" $(WITH_LUA) $(LUA_COMMAND) bench/run.lua $(SUITE)

SECONDS ?= 600
FUZZING := $(BUILD)/fuzz

ALL_FUZZERS := $(basename $(notdir $(wildcard spec/fuzz/*.c)))
FUZZERS := $(ALL_FUZZERS)

$(BUILD)/fuzz-memory: FUZZER_LIBS = -Wl,--wrap=target_read
$(ALL_FUZZERS:%=$(BUILD)/fuzz-%): $(BUILD)/fuzz-%: spec/fuzz/%.c $(wildcard spec/fuzz/*.h) $(OBJECTS)
	@echo "  LD  $@"
	@$(COMPILE) -fsanitize=fuzzer $(filter-out %.h,$^) $(FUZZER_LIBS) $(LIBRARY_LIBS) $(LUA_LIBS) -o $@

# The interpreters whose heaps the fuzzer of memory starts from. A version's reader is tried only if one is here.
FUZZED_LUAS ?= $(LUA_COMMAND) $(foreach version,$(filter-out $(LUA_VERSION),$(LUA_VERSIONS)),$(call find_lua,interpreter $(version)))

# `load` reads native files, `core` core files, and `memory` another program's heap. Each gets SECONDS.
run-fuzz: one
	@$(MAKE) --no-print-directory CC=clang SANITIZE=1 CFLAGS="-O1 -g1 -fsanitize=fuzzer-no-link" \
	  BUILD=$(FUZZING) $(FUZZERS:%=$(FUZZING)/fuzz-%)
	@mkdir -p $(ALL_FUZZERS:%=$(FUZZING)/inputs/%)
	@$(WITH_LUA) $(LUA_COMMAND) spec/fuzz/seed.lua $(FUZZING)/inputs $(FUZZED_LUAS)
	$(foreach fuzzer,$(FUZZERS),$(FUZZING)/fuzz-$(fuzzer) -max_total_time=$(SECONDS) -rss_limit_mb=1024 -malloc_limit_mb=64 \
	  -timeout=20 -artifact_prefix=$(FUZZING)/ -verbosity=0 -print_final_stats=1 $(FUZZING)/inputs/$(fuzzer) &&) true

run-lint: $(LIBRARY)
	@BUILD="$(abspath $(BUILD))" scripts/lint/check.sh $(LIBRARY) $(COMMON_CFLAGS) $(LUA_CFLAGS) -Iembed

run-format:
	@scripts/lint/format.sh

-include $(SPEC_MODULES:.so=.d) $(HOST_OBJECTS:.o=.d) $(PORTABLE_OBJECTS:.o=.d) $(PROBES:.so=.d)
