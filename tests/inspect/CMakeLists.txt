auxrig_test(inspect SOURCES check_test.cpp diff_test.cpp pmu_test.cpp window_test.cpp
            LINKS decode_fixtures auxrig::inspect)
