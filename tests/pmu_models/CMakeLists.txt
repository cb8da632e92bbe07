auxrig_test(pmu_models SOURCES pmcu_test.cpp ptt_test.cpp rig.cpp spe_test.cpp spec_test.cpp
  LINKS auxrig::board_hardware auxrig::board_log)
