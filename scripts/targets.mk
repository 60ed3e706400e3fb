# make TARGET=arm64, musl, windows or posix builds for that system, and sets up the tools for it on Debian.
# TARGET=native is this machine's own build, which `make test` then holds to the same specs as the others.

TARGETS := arm64 musl windows posix native

# $(call given,variable): its value on the command line. One in the environment is somebody else's.
given = $(if $(filter command line,$(origin $(1))),$($(1)))

override TARGET := $(strip $(call given,TARGET))
IS_CROSS :=

ifneq ($(TARGET),)
ifneq ($(words $(TARGET))$(filter $(TARGET),$(TARGETS)),1$(TARGET))
$(error TARGET=$(TARGET) is unknown; the targets are: $(TARGETS))
endif

# The specs exchange files with the build in NATIVE_BUILD.
ifneq ($(call given,BUILD),)
NATIVE_BUILD ?= $(BUILD)$(if $(filter-out native,$(TARGET)),/native)
else
NATIVE_BUILD := $(or $(NATIVE_BUILD),$(BUILD),build)
BUILD := $(NATIVE_BUILD)$(if $(filter-out native,$(TARGET)),/$(TARGET))
endif
export NATIVE_BUILD
TOOLS := $(abspath $(BUILD))/tools

MACHINE_OF_arm64 := aarch64-%-gnu aarch64-%-musl aarch64-%-linux
MACHINE_OF_musl := %-musl
MACHINE_OF_windows := %-mingw32 %-windows-gnu
IS_CROSS := $(if $(MACHINE_OF_$(TARGET)),$(if $(filter $(MACHINE_OF_$(TARGET)),$(shell cc -dumpmachine 2>/dev/null)),,yes))

# $(call set_up,command): the Makefile asks the compiler and Lua's headers as it is read, so this cannot wait for a rule.
set_up = $(if $(filter-out clean,$(or $(MAKECMDGOALS),all)),\
  $(if $(shell { $(1); } >&2 || echo failed),$(error The set-up for TARGET=$(TARGET) failed)))
endif

ifeq ($(TARGET),posix)
SYSTEM = posix
ifeq ($(MAKELEVEL)$(wildcard /etc/debian_version),0/etc/debian_version)
$(call set_up,LUA="$(LUA)" LUA_VERSION="$(call given,LUA_VERSION)" LUA_INCDIR="$(LUA_INCDIR)" scripts/setup.sh posix)
endif
endif

ifneq ($(IS_CROSS),)
CROSS_VERSION := $(or $(call given,LUA_VERSION),$(if $(call given,LUA),$(shell scripts/find-lua.sh version-of "$(LUA)")),5.4)
CROSS_LUA := $(TOOLS)/lua$(CROSS_VERSION)
$(call set_up,scripts/targets/set-up.sh $(TARGET) "$(CROSS_VERSION)" "$(abspath $(BUILD))")

PREFIX_OF_arm64 := aarch64-linux-gnu-
PREFIX_OF_windows := x86_64-w64-mingw32-
CC := $(or $(PREFIX_OF_$(TARGET)),musl-)gcc
CXX := $(if $(PREFIX_OF_$(TARGET)),$(PREFIX_OF_$(TARGET))g++,$(CC))
AR := $(PREFIX_OF_$(TARGET))ar
OBJCOPY := $(PREFIX_OF_$(TARGET))objcopy

# An RPATH, unlike a RUNPATH, also serves the libraries that a library needs. set-up.sh explains what musl takes.
SEARCH_AT_RUN_TIME := -Wl,--disable-new-dtags,-rpath,$(TOOLS)/lib
LDFLAGS_OF_arm64 := $(SEARCH_AT_RUN_TIME)
LDFLAGS_OF_musl := $(SEARCH_AT_RUN_TIME) -B$(TOOLS)/lib/ -Wl,--eh-frame-hdr
override CPPFLAGS := $(strip $(call given,CPPFLAGS) -isystem $(TOOLS)/include)
override LDFLAGS := $(strip $(call given,LDFLAGS) -L$(TOOLS)/lib $(LDFLAGS_OF_$(TARGET)))

# TARGET_RUN starts any program of the target, and LUA its interpreter.
TARGET_RUN := $(CROSS_LUA)/bin/run
override LUA := $(CROSS_LUA)/bin/lua
LUA_INCDIR := $(CROSS_LUA)/include
LUA_LIBS := -L$(CROSS_LUA)/lib $(if $(filter-out windows,$(TARGET)),-Xlinker -rpath=$(CROSS_LUA)/lib) -llua

# What the recipes start runs on this machine.
unexport CC CXX AR OBJCOPY CPPFLAGS LDFLAGS LUA LUA_INCDIR LUA_LIBS
endif
