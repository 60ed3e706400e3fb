return require("lprof.loader")("lprof")
