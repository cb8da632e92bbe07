auxrig_test(courier SOURCES real_board_test.cpp LINKS auxrig::target)
target_compile_definitions(courier_test PRIVATE COURIER="$<TARGET_FILE:auxrig-courier>")
add_dependencies(courier_test auxrig-courier)
