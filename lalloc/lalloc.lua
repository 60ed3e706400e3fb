return require "lprof.lalloc"
