auxrig_library(runner
  LINKS auxrig::judge auxrig::report auxrig::scenario auxrig::target Threads::Threads)
