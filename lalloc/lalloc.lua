return require("lprof.loader")("lalloc")
