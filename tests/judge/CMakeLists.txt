auxrig_test(judge SOURCES cut_short_test.cpp verdict_test.cpp walk_comparison_test.cpp
  LINKS auxrig::judge)
