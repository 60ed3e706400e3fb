return require("lprof.loader")("lheap")
