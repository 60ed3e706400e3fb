#!/usr/bin/env bash
# Applies the formatters.
set -euo pipefail
source scripts/lint/files.sh

clang-format -i "${c_files[@]}"
$node_tools/stylua "${lua_files[@]}"
