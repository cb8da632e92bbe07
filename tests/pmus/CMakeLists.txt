auxrig_test(pmus SOURCES spe_bound_test.cpp LINKS auxrig::judge)
