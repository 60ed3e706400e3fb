return require("lprof.loader")("sampler")
