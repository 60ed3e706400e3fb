return require "lprof.lheap"
