auxrig_test(survey SOURCES survey_test.cpp LINKS auxrig::survey)
