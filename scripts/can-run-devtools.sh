#!/usr/bin/env bash
# Succeeds if the specs can read exports back through DevTools' engines.
# spec/oracles/old-node.mjs supplies all that they lack on a Node that has module.register.
[[ -z ${LPROF_NO_DEVTOOLS:-} ]] && node -e 'process.exit(require("module").register ? 0 : 1)'
