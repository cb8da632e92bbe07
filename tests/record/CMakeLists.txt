auxrig_test(record SOURCES request_test.cpp blame_test.cpp LINKS auxrig::judge auxrig::record)
