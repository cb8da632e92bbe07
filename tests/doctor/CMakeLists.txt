auxrig_test(doctor SOURCES reasoning_test.cpp LINKS auxrig::doctor)
