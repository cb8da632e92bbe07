auxrig_library(runner
  LINKS auxrig::judge auxrig::report auxrig::scenario auxrig::survey auxrig::target Threads::Threads)
